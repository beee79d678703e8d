// The common calls of the CUDA runtime. Each is complete when it returns, so nothing has to wait.
#pragma once

#include <stddef.h>

#include "lf_cpu_vectors.h"

enum cudaError {
  cudaSuccess = 0,
  cudaErrorInvalidValue = 1,
  cudaErrorMemoryAllocation = 2,
  cudaErrorInvalidConfiguration = 9,
  cudaErrorInvalidDevice = 101,
  cudaErrorNotReady = 600,
};
typedef cudaError cudaError_t;

enum cudaMemcpyKind {
  cudaMemcpyHostToHost,
  cudaMemcpyHostToDevice,
  cudaMemcpyDeviceToHost,
  cudaMemcpyDeviceToDevice,
  cudaMemcpyDefault,
};

enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize = 8 };

enum {
  cudaStreamDefault = 0,
  cudaStreamNonBlocking = 1,
  cudaEventDefault = 0,
  cudaEventBlockingSync = 1,
  cudaEventDisableTiming = 2,
  cudaHostAllocDefault = 0,
  cudaHostAllocPortable = 1,
  cudaMemAttachGlobal = 1,
};

typedef struct CUstream_st* cudaStream_t;
typedef struct CUevent_st* cudaEvent_t;

struct cudaDeviceProp {
  char name[256];
  int multiProcessorCount, warpSize, maxThreadsPerBlock, maxThreadsDim[3], maxGridSize[3];
  size_t sharedMemPerBlock;
};

namespace lf_cpu {

// Those of compute capability 9.0.
constexpr unsigned MAX_THREADS = 1024;
constexpr dim3 MAX_BLOCK(1024, 1024, 64), MAX_GRID(0x7fffffff, 65535, 65535);
constexpr size_t DEFAULT_SHARED_SIZE = 48 << 10, MAX_SHARED_SIZE = 227 << 10;

enum class Memory { Device, Managed, Pinned };

cudaError_t note_error(cudaError_t error);
cudaError_t allocate(void** pointer, size_t size, Memory kind);
size_t shared_size_limit();
cudaError_t allow_shared_size(int size);

inline cudaError_t check_range(size_t offset, size_t size, size_t room) {
  return offset <= room && size <= room - offset ? cudaSuccess : note_error(cudaErrorInvalidValue);
}

}  // namespace lf_cpu

cudaError_t cudaGetLastError();
cudaError_t cudaPeekAtLastError();
const char* cudaGetErrorName(cudaError_t error);
const char* cudaGetErrorString(cudaError_t error);

template <class T> cudaError_t cudaMalloc(T** pointer, size_t size) {
  return lf_cpu::allocate((void**)pointer, size, lf_cpu::Memory::Device);
}
template <class T> cudaError_t cudaMallocAsync(T** pointer, size_t size, cudaStream_t) {
  return cudaMalloc(pointer, size);
}
template <class T>
cudaError_t cudaMallocPitch(T** pointer, size_t* pitch, size_t width, size_t height) {
  *pitch = (width + 511) / 512 * 512;
  return cudaMalloc(pointer, *pitch * height);
}
template <class T> cudaError_t cudaMallocManaged(T** pointer, size_t size, unsigned = 1) {
  return lf_cpu::allocate((void**)pointer, size, lf_cpu::Memory::Managed);
}
template <class T> cudaError_t cudaMallocHost(T** pointer, size_t size, unsigned = 0) {
  return lf_cpu::allocate((void**)pointer, size, lf_cpu::Memory::Pinned);
}
template <class T> cudaError_t cudaHostAlloc(T** pointer, size_t size, unsigned) {
  return cudaMallocHost(pointer, size);
}
cudaError_t cudaFree(void* pointer);
cudaError_t cudaFreeHost(void* pointer);
inline cudaError_t cudaFreeAsync(void* pointer, cudaStream_t) { return cudaFree(pointer); }

cudaError_t cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                         size_t width, size_t height, cudaMemcpyKind kind);
inline cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                                     size_t width, size_t height, cudaMemcpyKind kind,
                                     cudaStream_t = nullptr) {
  return cudaMemcpy2D(to, to_pitch, from, from_pitch, width, height, kind);
}
inline cudaError_t cudaMemcpy(void* to, const void* from, size_t size, cudaMemcpyKind kind) {
  return cudaMemcpy2D(to, size, from, size, size, 1, kind);
}
inline cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t size, cudaMemcpyKind kind,
                                   cudaStream_t = nullptr) {
  return cudaMemcpy(to, from, size, kind);
}
cudaError_t cudaMemset(void* to, int byte, size_t size);
inline cudaError_t cudaMemsetAsync(void* to, int byte, size_t size, cudaStream_t = nullptr) {
  return cudaMemset(to, byte, size);
}

template <class T>
cudaError_t cudaMemcpyToSymbol(T& symbol, const void* from, size_t size, size_t offset = 0,
                               cudaMemcpyKind kind = cudaMemcpyHostToDevice) {
  cudaError_t error = lf_cpu::check_range(offset, size, sizeof(T));
  return error ? error : cudaMemcpy((char*)&symbol + offset, from, size, kind);
}
template <class T>
cudaError_t cudaMemcpyToSymbolAsync(T& symbol, const void* from, size_t size, size_t offset = 0,
                                    cudaMemcpyKind kind = cudaMemcpyHostToDevice,
                                    cudaStream_t = nullptr) {
  return cudaMemcpyToSymbol(symbol, from, size, offset, kind);
}
template <class T>
cudaError_t cudaMemcpyFromSymbol(void* to, const T& symbol, size_t size, size_t offset = 0,
                                 cudaMemcpyKind kind = cudaMemcpyDeviceToHost) {
  cudaError_t error = lf_cpu::check_range(offset, size, sizeof(T));
  return error ? error : cudaMemcpy(to, (const char*)&symbol + offset, size, kind);
}
template <class T> cudaError_t cudaGetSymbolAddress(void** pointer, T& symbol) {
  *pointer = (void*)&symbol;
  return cudaSuccess;
}

// The limit is raised for every kernel.
template <class T> cudaError_t cudaFuncSetAttribute(T*, cudaFuncAttribute, int size) {
  return lf_cpu::allow_shared_size(size);
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device);
inline cudaError_t cudaGetDeviceCount(int* count) { return *count = 1, cudaSuccess; }
inline cudaError_t cudaGetDevice(int* device) { return *device = 0, cudaSuccess; }
inline cudaError_t cudaSetDevice(int device) {
  return device == 0 ? cudaSuccess : lf_cpu::note_error(cudaErrorInvalidDevice);
}
inline cudaError_t cudaDeviceSynchronize() { return cudaSuccess; }

inline cudaError_t cudaStreamCreate(cudaStream_t* stream) { return *stream = nullptr, cudaSuccess; }
inline cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) {
  return cudaStreamCreate(stream);
}
inline cudaError_t cudaStreamDestroy(cudaStream_t) { return cudaSuccess; }
inline cudaError_t cudaStreamSynchronize(cudaStream_t) { return cudaSuccess; }
inline cudaError_t cudaStreamQuery(cudaStream_t) { return cudaSuccess; }
inline cudaError_t cudaStreamWaitEvent(cudaStream_t, cudaEvent_t, unsigned = 0) {
  return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t* event, unsigned flags = 0);
inline cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return cudaEventCreate(event, flags);
}
cudaError_t cudaEventDestroy(cudaEvent_t event);
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream = nullptr);
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end);
inline cudaError_t cudaEventSynchronize(cudaEvent_t) { return cudaSuccess; }
inline cudaError_t cudaEventQuery(cudaEvent_t) { return cudaSuccess; }
