/* `f16`, for the programs that use it. */
#ifndef LF_HALF_H
#define LF_HALF_H

#include <stdint.h>

#if defined __CUDACC__ || defined LF_CUDA_CPU

#include <cuda_fp16.h>

#include <type_traits>

typedef __half lf_f16_t;
typedef lf_f16_t lf_f16_argument_t;

/* CUDA finds `half * 2` ambiguous, which C code in the same federate may have. */
#define LF_MIXED(sign)                                                                             \
  template <class Half, class T,                                                                   \
            std::enable_if_t<std::is_same_v<Half, __half> && std::is_arithmetic_v<T>, int> = 0>    \
  __host__ __device__ auto operator sign(const Half& left, T right) {                              \
    return __half2float(left) sign right;                                                          \
  }                                                                                                \
  template <class Half, class T,                                                                   \
            std::enable_if_t<std::is_same_v<Half, __half> && std::is_arithmetic_v<T>, int> = 0>    \
  __host__ __device__ auto operator sign(T left, const Half& right) {                              \
    return left sign __half2float(right);                                                          \
  }
LF_MIXED(+) LF_MIXED(-) LF_MIXED(*) LF_MIXED(/)
LF_MIXED(==) LF_MIXED(!=) LF_MIXED(<) LF_MIXED(<=) LF_MIXED(>) LF_MIXED(>=)
#undef LF_MIXED

/* Before version 13, GCC's C++ has `_Float16` only on x86. */
#elif defined __FLT16_MANT_DIG__ &&                                                                \
    (!defined __cplusplus || defined __clang__ || defined __SSE2__ || __GNUC__ >= 13)

typedef _Float16 lf_f16_t;
typedef lf_f16_t lf_f16_argument_t;

#elif defined __clang__ || defined __ARM_FP16_FORMAT_IEEE

/* It is only for storing: arithmetic is that of `float`, and no function can take or return it. */
typedef __fp16 lf_f16_t;
typedef float lf_f16_argument_t;

#if defined __x86_64__
/* Clang converts by calling these. GCC's library lacks two, and returns the third's result in
 * another register, so each file has its own. */
#define LF_CONVERSION(result, name, parameter, symbol)                                             \
  static result name(parameter) __asm__(symbol) __attribute__((used));                             \
  static result name(parameter)

LF_CONVERSION(float, lf_widen_half, uint16_t half, "__gnu_h2f_ieee") {
  uint32_t exponent = half >> 10 & 31, digits = half & 1023;
  uint32_t bits = (exponent == 31 ? 255 : exponent + 112) << 23 | digits << 13;
  float size = (float)digits * 0x1p-24f;
  if (exponent > 0) {
    __builtin_memcpy(&size, &bits, sizeof size);
  }
  return half >> 15 ? -size : size;
}

LF_CONVERSION(uint16_t, lf_round_double, double value, "__truncdfhf2") {
  uint64_t bits;
  __builtin_memcpy(&bits, &value, sizeof bits);
  uint64_t sign = bits >> 63 << 15, digits = (bits & ((1ull << 52) - 1)) | 1ull << 52;
  int exponent = (int)(bits >> 52 & 2047) - 1023;
  if (exponent > 15 || exponent < -25) {
    return (uint16_t)(sign | (__builtin_isnan(value) ? 0x7e00 : exponent > 15 ? 0x7c00 : 0));
  }
  int kept = exponent < -14 ? -14 : exponent, dropped = 42 + kept - exponent;
  /* To the nearest, and to even. The leading one adds to the exponent, as does a carry. */
  digits = (digits + (1ull << (dropped - 1)) - 1 + (digits >> dropped & 1)) >> dropped;
  return (uint16_t)(sign | (((uint64_t)(kept + 14) << 10) + digits));
}

LF_CONVERSION(uint16_t, lf_round_float, float value, "__gnu_f2h_ieee") {
  return lf_round_double(value);
}
#undef LF_CONVERSION
#endif

#else
#error "this compiler has no type for `f16`; use GCC 12 or later, or Clang"
#endif
#endif
