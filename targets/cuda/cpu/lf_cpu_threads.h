// Launches. The threads of a block run as a plain loop until one of them has to wait for the others.
// Only then does the rest of the block get stacks of its own.
#pragma once

#include <stddef.h>

#include "lf_cpu_api.h"
#include "lf_cpu_built_in.h"
#include "lf_cpu_index.h"
#include "lf_cpu_launch.h"
#include "lf_cpu_pointers.h"

#define LF_CPU_NAME(...) #__VA_ARGS__

namespace lf_cpu {

// Set from a block's first wait to its end.
LF_CPU_BUILT_IN(bool, block_has_stacks)

// From here on, a fault is the kernel's.
void enter_kernel(const char* name, void (*run_thread)(const void*), const void* context);
void leave_kernel();
// Runs the block's remaining threads, once the one that was in the loop has ended.
void finish_block();
// Returns how many threads gave `true`, and how many came.
int2 barrier(bool vote);
void* dynamic_shared_memory();

// Counts from `blockIdx.x * blockDim.x` if that fits, so that the optimiser sees a kernel's usual sum as
// the index of a plain loop.
template <class Thread> void run_threads(const Thread& thread, uint3 place, dim3 block, bool fits) {
  const unsigned first = fits ? place.x * block.x : 0;
  for (unsigned z = 0; z < block.z; z++) {
    for (unsigned y = 0; y < block.y; y++) {
      for (int index = first, end = first + block.x; index < end; index++) {
        // These stores tell the optimiser what it could not otherwise know.
        threadIdx = {index - first, y, z}, blockIdx = place, blockDim = block;
        counter = fits ? index : -1, block_has_stacks = false;
        thread();
        if (block_has_stacks) return finish_block();
      }
    }
  }
}

template <class Thread> void run_block(const Thread& thread, uint3 place, dim3 block) {
  const int first = place.x * block.x, end = unsigned(first) + block.x;
  // The first test implies the others, but not to the optimiser.
  if ((place.x + 1ull) * block.x <= COUNTER_LIMIT && first >= 0 && end <= COUNTER_LIMIT) {
    run_threads(thread, place, block, true);
  } else {
    run_threads(thread, place, block, false);
  }
}

// Takes its own copy of the arguments, which can then stay in registers.
template <class Thread>
__attribute__((flatten, noinline)) void run_grid(Thread thread, dim3 grid, dim3 block) {
  const Thread local = thread;
  gridDim = grid;
  for (unsigned z = 0; z < grid.z; z++) {
    for (unsigned y = 0; y < grid.y; y++) {
      for (unsigned x = 0; x < grid.x; x++) run_block(local, {x, y, z}, block);
    }
  }
}

// `f<<<grid, block>>>(a)` is rewritten as `kernel("f", [&](auto&... a) { f(a...); })(grid, block)(a)`.
// So the compiler resolves overloads and templates, and the arguments are evaluated once.
template <class Call> auto kernel(const char* name, Call call, const void* address = nullptr) {
  return [=](dim3 grid, dim3 block, size_t shared_size = 0, cudaStream_t stream = nullptr) {
    return [=](auto... arguments) {
      static_assert((sizeof arguments + ... + 0) <= MAX_ARGUMENTS_SIZE,
                    "a kernel's arguments can have at most 32,764 bytes");
      if (!begin_launch({name, address, grid, block, shared_size, stream})) return;
      (check_pointers_in(arguments), ...);
      auto thread = [=] { call(arguments...); };
      auto run_thread = [](const void* it) { (*static_cast<const decltype(thread)*>(it))(); };
      enter_kernel(name, run_thread, &thread);
      run_grid(thread, grid, block);
      leave_kernel();
      end_launch();
    };
  };
}

// `extern __shared__ T name[]` is rewritten as a pointer that this initialises.
struct DynamicShared {
  template <class T> operator T*() const { return static_cast<T*>(dynamic_shared_memory()); }
};

}  // namespace lf_cpu

inline void __syncthreads() { lf_cpu::barrier(false); }
inline int __syncthreads_count(int vote) { return lf_cpu::barrier(vote).x; }
inline int __syncthreads_or(int vote) { return lf_cpu::barrier(vote).x > 0; }
inline int __syncthreads_and(int vote) {
  int2 votes = lf_cpu::barrier(vote);
  return votes.x == votes.y;
}
[[noreturn]] inline void __trap() { lf_cpu::fail_thread("it called __trap"); }
