// The variables that a kernel's threads read without declaring them.
#pragma once

#include "lf_cpu_vectors.h"

// GCC vectorises a kernel only if no pointer can reach these, which it knows only of a `static`. But
// all files must share them, so the assembler is told that each is a weak symbol. The function keeps
// GCC from concluding that it is only read, or only written.
#ifdef __clang__
// Hidden, so that one look-up finds them all.
#define LF_CPU_BUILT_IN(type, name) __attribute__((visibility("hidden"))) inline thread_local type name;
#else
#define LF_CPU_BUILT_IN(type, name)                                                                \
  asm(".weak lf_cpu_" #name);                                                                      \
  static thread_local type name asm("lf_cpu_" #name);                                              \
  __attribute__((used)) static void lf_cpu_exchange_##name(type& other) {                          \
    type own = name;                                                                               \
    name = other, other = own;                                                                     \
  }
#endif

LF_CPU_BUILT_IN(uint3, threadIdx)
LF_CPU_BUILT_IN(uint3, blockIdx)
LF_CPU_BUILT_IN(dim3, blockDim)
LF_CPU_BUILT_IN(dim3, gridDim)

namespace lf_cpu {

// Set during a launch, until it comes to code that differs between the host and a GPU.
LF_CPU_BUILT_IN(bool, checks_calls_and_casts)

}  // namespace lf_cpu
