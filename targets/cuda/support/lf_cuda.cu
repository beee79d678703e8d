// Binds the slots of `@device` ports to the runtime's buffers.
#include "lf_cuda_values.h"

using namespace lf_cuda;

namespace {

#ifdef LF_CUDA_CPU
constexpr bool ON_CPU = true;
constexpr int32_t TOOLKIT = 0;
#else
constexpr bool ON_CPU = false;
constexpr int32_t TOOLKIT = CUDART_VERSION;
#endif

template <class... Arguments> [[noreturn]] void fail(const char* format, Arguments... arguments) {
  char message[512];
  snprintf(message, sizeof message, format, arguments...);
  lfrt_fail(NULL, message);
}

bool is_device_port(const lfrt_slot* slot) { return slot->lfrt_type->encode == lf_cuda_encode; }

// Calls `visit` with each buffer that the token keeps.
template <class Visit> void for_each_buffer(const lfrt_token* token, Visit visit) {
  if (!token) return;
  if (token->destructor == lfgpu_release) return visit(token->value);
  const lf_holdings_t* holdings = lf_holdings_of(token);
  for (size_t i = 0; holdings && i < holdings->count; i++) {
    if (holdings->items[i].release == lfgpu_release) visit(holdings->items[i].held);
  }
}

void* hold(const lfrt_slot* slot, void* data, size_t size, bool must_copy) {
  if (!must_copy && lfgpu_retain(data, size)) return data;
  void* buffer = lfgpu_take(size);
  cudaError_t error = cudaMemcpyAsync(buffer, data, size, cudaMemcpyDeviceToDevice, lf_stream());
  if (error != cudaSuccess) {
    fail("`%s` is `@device`, but was given a tensor that cannot be copied on the device: %s",
         lfrt_slot_name(slot), cudaGetErrorString(error));
  }
  return buffer;
}

void publish_array(const lfrt_slot* port, const char* name) {
  void* buffer = buffer_of(port);
  if (!buffer || (port->length > 0 && buffer != pointer_in(lf_slot_value(port)))) {
    fail("`%s` is `@device`, so set it with lf_device_array, or pass on the token of a `@device` "
         "input with lf_set_token", name);
  }
  const lf_type_info_t* info = lf_type_info(port);
  size_t room = lfgpu_size(buffer) / info->element_size;
  if (port->length > room) fail("`%s` has %zu elements, not %zu", name, room, port->length);
  if (info->fixed_length && port->length != info->fixed_length) {
    fail("`%s` was given %zu elements, but its type has %zu", name, port->length,
         info->fixed_length);
  }
  lfgpu_write(buffer);
}

void publish_tensors(const lfrt_slot* port, const char* name) {
  for_each_tensor(lf_type_info(port)->layout, lf_slot_value(port), [&](void* data, size_t size) {
    if (size == 0) return;
    if (!lf_cuda_owns(port->token, data) || size > lfgpu_size(data)) {
      fail("`%s` is `@device`, so its tensors must be from lf_device_tensor, lf_device_tensor_in or "
           "a `@device` input", name);
    }
    lfgpu_write(data);
  });
}

// Every call that fails sets the last error, but these tell their caller, who may have another way.
// A launch tells nobody, and a fault spoils all later work.
bool is_left_to_caller(cudaError_t error) {
  switch (error) {
    case cudaErrorMemoryAllocation:
    case cudaErrorInvalidDevice:
    case cudaErrorNotReady:
#ifndef LF_CUDA_CPU
    case cudaErrorUnsupportedLimit:
    case cudaErrorPeerAccessUnsupported:
    case cudaErrorPeerAccessAlreadyEnabled:
    case cudaErrorPeerAccessNotEnabled:
    case cudaErrorHostMemoryAlreadyRegistered:
    case cudaErrorHostMemoryNotRegistered:
#endif
      return true;
    default:
      return false;
  }
}

#ifndef LF_CUDA_CPU
__global__ void probe() {}

// The reactors' kernels are built as this one is, and would fail only at their first launch.
void check_that_kernels_load() {
  cudaFuncAttributes attributes;
  cudaError_t error = cudaFuncGetAttributes(&attributes, probe);
  if (error == cudaSuccess) return;
  const char* cause = cudaGetErrorString(error);
  if (error == cudaErrorUnsupportedPtxVersion) {
    cause = "the driver is too old to compile this program's PTX for it; update the driver, or build "
            "for this GPU";
  } else if (error == cudaErrorNoKernelImageForDevice) {
    cause = "this program has no code for it; build on this host, or add it to `cuda-architectures`";
  }
  fail("cannot use GPU %d: %s (%s)", int(lfgpu_ordinal()), cause, cudaGetErrorName(error));
}
#endif

}  // namespace

cudaError_t lf_cuda_refuse_reset() {
  lfrt_fail(NULL, "cudaDeviceReset would destroy the streams and buffers of every reactor; leave it out, "
            "since the run frees what it has used");
}

void lf_cuda_create(self_base_t* base, const int64_t* device) {
  base->dialect = lfgpu_create(base->instance, TOOLKIT, device);
#ifndef LF_CUDA_CPU
  check_that_kernels_load();
#endif
}

const lf_device_t lf_cuda_memory = {hold, lfgpu_release};

bool lf_cuda_owns(const lfrt_token* token, const void* data) {
  bool is_found = false;
  for_each_buffer(token, [&](void* buffer) { is_found |= buffer == data; });
  return is_found;
}

void* lf_cuda_set_array(lfrt_slot* port, size_t length) {
  if (!is_device_port(port)) lfrt_fail(NULL, "lf_device_array was given a port that is not `@device`");
  size_t element_size = lf_type_info(port)->element_size;
  if (length > SIZE_MAX / element_size) fail("lf_device_array was given the length %zd", length);
  store_array(port, lfgpu_take(length * element_size), length);
  lfrt_set_present(port);
  return buffer_of(port);
}

void* lf_cuda_lend_tensor_in(const lfrt_slot* port, void* tensor, size_t item_size, size_t rank,
                             const size_t* shape) {
  if (!is_device_port(port)) {
    fail("`%s` is not `@device`, so use lf_tensor or lf_tensor_in", lfrt_slot_name(port));
  }
  size_t size = lf_size_of_shape(shape, rank, item_size);
  if (size > PTRDIFF_MAX) fail("`%s` was given a shape that is too large", lfrt_slot_name(port));
  void* buffer = lfgpu_take(size);
  lf_add_loan(port, buffer, size, lfgpu_release, buffer);
  memcpy(lf_shape_of(tensor), shape, rank * sizeof *shape);
  return pointer_in(tensor) = buffer;
}

void* lf_cuda_set_tensor(lfrt_slot* port, const size_t* shape) {
  const lf_layout_t* layout = lf_type_info(port)->layout;
  lf_check_shape(port, layout, shape);
  void* data =
      lf_cuda_lend_tensor_in(port, lf_slot_value(port), layout->item->size, layout->count, shape);
  lf_take_value(port);
  return data;
}

void lf_cuda_use(const self_base_t* base, uint32_t member) {
  size_t count;
  lfrt_slot* const* slots = lfrt_slots(base->instance, member, &count);
  for (size_t channel = 0; channel < count; channel++) for_each_buffer(slots[channel]->token, lfgpu_read);
}

void lf_cuda_publish(const self_base_t* base, uint32_t member, const char* name) {
  size_t count;
  lfrt_slot* const* slots = lfrt_slots(base->instance, member, &count);
  for (size_t channel = 0; channel < count; channel++) {
    const lfrt_slot* port = slots[channel];
    if (!port->is_present) continue;
    if (is_device_port(port)) {
      (has_tensors(port) ? publish_tensors : publish_array)(port, name);
    } else {
      for_each_buffer(port->token, [&](void*) {
        fail("`%s` was set to device memory, but is not `@device`", name);
      });
    }
  }
}

void lf_cuda_await_stream() {
  cudaError_t error = cudaStreamSynchronize(lf_stream());
  if (error != cudaSuccess) lfgpu_fail(cudaGetErrorString(error));
}

void lf_cuda_end() {
  cudaError_t error = cudaGetLastError();
  if (error != cudaSuccess && !is_left_to_caller(error)) {
    char message[512];
    snprintf(message, sizeof message, "a kernel launch or CUDA call failed%s: %s (%s)",
             ON_CPU ? " on the CPU" : "", cudaGetErrorString(error), cudaGetErrorName(error));
    lfgpu_fail(message);
  }
  lfgpu_end();
}
