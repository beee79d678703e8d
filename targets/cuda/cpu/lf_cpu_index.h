// Shows the optimiser that a kernel's index is the counter of the loop over threads, whatever its type.
// GCC vectorises `if (i < count) ...` only by ending the loop at `count`, and does that only if the
// counter itself is compared, with no conversion. The build puts these into a program's code. They
// change no value.
#pragma once

#include <limits.h>

#include <type_traits>

#include "lf_cpu_built_in.h"

// Stands round `blockIdx.x * blockDim.x + threadIdx.x`. A program may hide those names with its own.
#define LF_CPU_INDEX(...)                                                                          \
  lf_cpu::as_counter(__VA_ARGS__, lf_cpu::are_built_in(blockIdx.x, blockDim.x, threadIdx.x))

namespace lf_cpu {

// GCC would turn a comparison with INT_MAX into a test of the sign, and then lose the loop's end.
constexpr int COUNTER_LIMIT = INT_MAX - 1;

// That sum, while a loop counts it. Otherwise it is negative.
LF_CPU_BUILT_IN(int, counter)

template <class Block, class Size, class Thread>
static inline bool are_built_in(Block block, Size size, Thread thread) {
  return block == Block(blockIdx.x) && size == Size(blockDim.x) && thread == Thread(threadIdx.x);
}

template <class T> static inline T as_counter(T sum, bool is_built_in) {
  return is_built_in && counter >= 0 ? T(counter) : sum;
}

// `i < count` is rewritten as `Compared{i} < count`, which needs no search for the end of `count`.
template <class Index> struct Compared {
  Index index;

  template <class Count> bool operator<(Count count) const {
    if constexpr (std::is_integral_v<Index> && std::is_integral_v<Count>) {
      return is_less<decltype(index + count)>(index, count);
    } else {
      return bool(index < count);
    }
  }

  template <class Count> bool operator>=(Count count) const {
    if constexpr (std::is_integral_v<Index> && std::is_integral_v<Count>) return !(*this < count);
    else return bool(index >= count);
  }

  template <class T> static bool is_less(T left, T right) {
    const int narrow = int(left);
    if (std::is_same_v<T, int> || narrow < 0 || narrow >= COUNTER_LIMIT || T(narrow) != left) {
      return left < right;
    }
    const T least = right > 0 ? right : 0;
    return narrow < int(least < T(COUNTER_LIMIT) ? least : T(COUNTER_LIMIT));
  }
};
template <class Index> Compared(Index) -> Compared<Index>;

}  // namespace lf_cpu
