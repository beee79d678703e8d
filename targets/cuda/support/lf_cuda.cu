// Binds the slots of `@device` ports to the runtime's buffers.
#include "lf_cuda.h"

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

// Null unless the slot holds one of the pool's. An action can, by way of `lf_schedule_token`.
void* buffer_of(const lfrt_slot* slot) {
  return slot->token && slot->token->destructor == lfgpu_release ? slot->token->value : nullptr;
}

void*& pointer_of(const lfrt_slot* slot) { return *static_cast<void**>(lf_slot_value(slot)); }

void store(lfrt_slot* slot, void* buffer, size_t length) {
  lfrt_token* token = lfrt_token_new(buffer, length, lfgpu_release);
  token->copy_constructor = lfgpu_duplicate;
  token->element_size = lf_type_info(slot)->element_size;
  lf_hold_token(slot, token);
  pointer_of(slot) = buffer;
  slot->length = length;
}

// Calls `visit` with the offset and size of each stretch of numbers, in the order of a message.
template <class Visit>
void walk(const lf_layout_t* layout, size_t offset, size_t count, Visit visit) {
  if (layout->kind == LF_ARRAY) return walk(layout->item, offset, count * layout->count, visit);
  if (layout->kind != LF_STRUCT) return visit(offset, count * layout->size);
  for (; count > 0; count--, offset += layout->size) {
    for (size_t field = 0; field < layout->count; field++) {
      walk(layout->fields[field].layout, offset + layout->fields[field].offset, 1, visit);
    }
  }
}

// How an array lies in a message. A portable one lacks the padding that structs have in memory.
struct Format {
  const lf_type_info_t* info;
  bool starts_with_length;
  size_t element_size;

  Format(const lfrt_slot* slot, uint32_t encoding) : info(lf_type_info(slot)) {
    starts_with_length = encoding == LFRT_PORTABLE && !info->fixed_length;
    element_size = encoding == LFRT_PORTABLE ? 0 : info->element_size;
    if (encoding == LFRT_PORTABLE) {
      walk(info->layout->item, 0, 1, [&](size_t, size_t size) { element_size += size; });
    }
  }

  bool is_as_in_memory() const { return element_size == info->element_size; }
};

char* zeroed(size_t size) {
  char* bytes = static_cast<char*>(calloc(size + 1, 1));
  if (!bytes) fail("there is no memory left for %zu bytes", size);
  return bytes;
}

// Elements with padding go by way of the host, which clears it in a copy.
const char* send(const lf_type_info_t* info, void* buffer, size_t size, lfrt_writer* writer) {
  if (!info->mask || (info->mask->is_known && info->mask->size == 0)) {
    const lfgpu_array array = {buffer, size};
    return lfgpu_send(&array, 1, writer), nullptr;
  }
  char* bytes = zeroed(size);
  lfgpu_download(buffer, bytes, size);
  const char* error = lf_clear_padding(info, reinterpret_cast<uint8_t*>(bytes), size);
  if (!error) {
    const lfgpu_array cleared = {lfgpu_upload(bytes, size), size};
    lfgpu_send(&cleared, 1, writer);
    lfgpu_release(cleared.buffer);
  }
  free(bytes);
  return error;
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

void* lf_cuda_set_array(lfrt_slot* port, size_t length) {
  if (!is_device_port(port)) lfrt_fail(NULL, "lf_device_array was given a port that is not `@device`");
  size_t element_size = lf_type_info(port)->element_size;
  if (length > SIZE_MAX / element_size) fail("lf_device_array was given the length %zd", length);
  store(port, lfgpu_take(length * element_size), length);
  lfrt_set_present(port);
  return pointer_of(port);
}

void lf_cuda_use(const self_base_t* base, uint32_t member) {
  size_t count;
  lfrt_slot* const* slots = lfrt_slots(base->instance, member, &count);
  for (size_t channel = 0; channel < count; channel++) {
    if (void* buffer = buffer_of(slots[channel])) lfgpu_read(buffer);
  }
}

void lf_cuda_publish(const self_base_t* base, uint32_t member, const char* name) {
  size_t count;
  lfrt_slot* const* slots = lfrt_slots(base->instance, member, &count);
  for (size_t channel = 0; channel < count; channel++) {
    const lfrt_slot* port = slots[channel];
    if (!port->is_present) continue;
    void* buffer = buffer_of(port);
    if (!is_device_port(port)) {
      if (buffer) fail("`%s` was set to device memory, but is not `@device`", name);
      continue;
    }
    if (!buffer || (port->length > 0 && buffer != pointer_of(port))) {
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

const char* lf_cuda_encode(const lfrt_slot* slot, uint32_t encoding, lfrt_writer* writer) {
  if (encoding == LFRT_PROTO) return "a `@device` port cannot use `serializer \"proto\"`";
  void* buffer = buffer_of(slot);
  if (!buffer) return "its value is not from lf_device_array";
  Format format(slot, encoding);
  uint64_t length = slot->length;
  size_t size = length * format.info->element_size;
  if (encoding == LFRT_DEVICE) return send(format.info, buffer, size, writer);

  if (format.starts_with_length) memcpy(lfrt_write(writer, sizeof length), &length, sizeof length);
  uint8_t* bytes = lfrt_write(writer, length * format.element_size);
  if (format.is_as_in_memory()) {
    lfgpu_download(buffer, bytes, size);
    return lf_clear_padding(format.info, bytes, size);
  }
  char* padded = zeroed(size);
  lfgpu_download(buffer, padded, size);
  walk(format.info->layout->item, 0, length, [&](size_t offset, size_t stretch) {
    memcpy(bytes, padded + offset, stretch);
    bytes += stretch;
  });
  free(padded);
  return nullptr;
}

const char* lf_cuda_decode(lfrt_slot* slot, uint32_t encoding, const lfrt_part* parts, size_t count) {
  const uint8_t* bytes = parts->bytes;
  size_t size = count > 0 ? parts->size : 0;
  if (encoding == LFRT_PROTO) return "a `@device` port cannot use `serializer \"proto\"`";
  Format format(slot, encoding);
  lfgpu_array received = {nullptr, size};
  if (encoding == LFRT_DEVICE) lfgpu_receive(bytes, size, &received, 1);
  void* buffer = received.buffer;
  size = received.size;
  uint64_t length = format.info->fixed_length;
  if (format.starts_with_length) {
    if (size < sizeof length) return "the message is shorter than its type needs";
    memcpy(&length, bytes, sizeof length);
    bytes += sizeof length, size -= sizeof length;
  } else if (length == 0) {
    length = size / format.element_size;
  }
  if (size % format.element_size != 0 || size / format.element_size != length) {
    return "the size of the message does not fit its type";
  }

  if (!buffer && format.is_as_in_memory()) {
    buffer = lfgpu_upload(bytes, size);
  } else if (!buffer) {
    char* padded = zeroed(length * format.info->element_size);
    walk(format.info->layout->item, 0, length, [&](size_t offset, size_t stretch) {
      memcpy(padded + offset, bytes, stretch);
      bytes += stretch;
    });
    buffer = lfgpu_upload(padded, length * format.info->element_size);
    free(padded);
  }
  store(slot, buffer, length);
  return nullptr;
}
