// What a CUDA reactor's code can use, beyond the C API.
#pragma once

#include <cuda_runtime.h>

#include "lf_api.h"
#include "lf_gpu.h"

// The stream on which this reactor's work is ordered.
inline cudaStream_t lf_stream() { return static_cast<cudaStream_t>(lfgpu_stream()); }

void* lf_cuda_set_array(lfrt_slot* port, size_t length);

// Makes `length` elements from the pool this tag's value of a `@device` output, and returns them
// for kernels to fill.
template <class Port> auto lf_device_array(Port* port, size_t length) {
  using Pointer = std::decay_t<decltype(port->value)>;
  static_assert(std::is_pointer_v<Pointer>, "lf_device_array needs a @device output");
  using Element = std::remove_const_t<std::remove_pointer_t<Pointer>>;
  return static_cast<Element*>(lf_cuda_set_array(reinterpret_cast<lfrt_slot*>(port), length));
}

// Likewise for a tensor, given all its dimensions.
#define lf_device_tensor(port, ...)                                                                \
  ((LF_LENT((port)->value.data))lf_cuda_set_tensor((lfrt_slot*)(port),                             \
                                                   LF_SHAPE_FOR((port)->value, __VA_ARGS__)))

// Points a tensor inside your value at new elements from the pool, and returns them. Setting a
// `@device` port to the value does not copy them.
#define lf_device_tensor_in(port, tensor, ...)                                                     \
  ((LF_LENT((tensor).data))lf_cuda_lend_tensor_in((const lfrt_slot*)(port), &(tensor),             \
                                                  sizeof *(tensor).data, LF_RANK(tensor),          \
                                                  LF_SHAPE_FOR(tensor, __VA_ARGS__)))

void* lf_cuda_set_tensor(lfrt_slot* port, const size_t* shape);
void* lf_cuda_lend_tensor_in(const lfrt_slot* port, void* tensor, size_t item_size, size_t rank,
                             const size_t* shape);
// Whether the token keeps a buffer that starts at `data`.
bool lf_cuda_owns(const lfrt_token* token, const void* data);

// Ends the run before a reset can harm the others that use the GPU.
cudaError_t lf_cuda_refuse_reset();
#define cudaDeviceReset lf_cuda_refuse_reset

// ---- For generated code ----

// These stand for the keywords of the same length. Each reactor is compiled with its own copy of a
// preamble, and two reactors may have kernels of one name.
#define LF_GLOBAL_ static __attribute__((unused)) __global__
#define LF_DEVICE_ static __attribute__((unused)) __device__
#define LF_CONSTANT_ static __attribute__((unused)) __constant__
#define LF_MANAGED_ static __attribute__((unused)) __managed__

void lf_cuda_create(self_base_t* base, const int64_t* device);
// A reaction is `lfgpu_begin`, a `use` of each member that it names, its body, a `publish` of each
// effect, and `end`.
void lf_cuda_use(const self_base_t* base, uint32_t member);
void lf_cuda_publish(const self_base_t* base, uint32_t member, const char* name);
void lf_cuda_end();
// Waits for the work on `lf_stream()`.
void lf_cuda_await_stream();

extern const lf_device_t lf_cuda_memory;
extern "C" const char* lf_cuda_encode(const lfrt_slot*, uint32_t encoding, lfrt_writer*);
extern "C" const char* lf_cuda_decode(lfrt_slot*, uint32_t encoding, const lfrt_part*, size_t);
