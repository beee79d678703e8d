// The functions that CUDA adds to <math.h>. The fast approximations get the exact functions.
#pragma once

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define CUDART_INF_F INFINITY
#define CUDART_NAN_F NAN
#define CUDART_PI_F 3.141592654f
#define CUDART_INF ((double)INFINITY)
#define CUDART_NAN ((double)NAN)
#define CUDART_PI M_PI

// Overloads, not templates, so that they win over `std::min` and `std::max` as CUDA's do.
#define LF_CPU_MIN_MAX(T, A, B, lesser, greater)                                                   \
  inline T min(A first, B second) {                                                                \
    T a = first, b = second;                                                                       \
    return lesser;                                                                                 \
  }                                                                                                \
  inline T max(A first, B second) {                                                                \
    T a = first, b = second;                                                                       \
    return greater;                                                                                \
  }
#define LF_CPU_INTEGER(T, A, B) LF_CPU_MIN_MAX(T, A, B, a < b ? a : b, a > b ? a : b)
#define LF_CPU_INTEGERS(T)                                                                         \
  LF_CPU_INTEGER(T, T, T)                                                                          \
  LF_CPU_INTEGER(unsigned T, unsigned T, unsigned T)                                               \
  LF_CPU_INTEGER(unsigned T, unsigned T, T)                                                        \
  LF_CPU_INTEGER(unsigned T, T, unsigned T)
LF_CPU_INTEGERS(int)
LF_CPU_INTEGERS(long)
LF_CPU_INTEGERS(long long)
LF_CPU_MIN_MAX(float, float, float, fminf(a, b), fmaxf(a, b))
LF_CPU_MIN_MAX(double, double, double, fmin(a, b), fmax(a, b))
LF_CPU_MIN_MAX(double, float, double, fmin(a, b), fmax(a, b))
LF_CPU_MIN_MAX(double, double, float, fmin(a, b), fmax(a, b))
#undef LF_CPU_INTEGERS
#undef LF_CPU_INTEGER
#undef LF_CPU_MIN_MAX

// Later releases of the C library have these.
#if !__GLIBC_PREREQ(2, 41)
inline double sinpi(double x) { return x == rint(x) ? 0 * x : sin(M_PI * remainder(x, 2)); }
inline double cospi(double x) { return sinpi(0.5 - fabs(remainder(x, 2))); }
inline float sinpif(float x) { return sinpi(x); }
inline float cospif(float x) { return cospi(x); }
#endif
#if !__GLIBC_PREREQ(2, 42)
inline double rsqrt(double x) { return 1 / sqrt(x); }
inline float rsqrtf(float x) { return 1 / sqrtf(x); }
#endif
inline float rsqrt(float x) { return rsqrtf(x); }
inline double rcbrt(double x) { return 1 / cbrt(x); }
inline float rcbrtf(float x) { return 1 / cbrtf(x); }
inline double rhypot(double x, double y) { return 1 / hypot(x, y); }
inline float rhypotf(float x, float y) { return 1 / hypotf(x, y); }
inline double norm3d(double x, double y, double z) { return hypot(hypot(x, y), z); }
inline float norm3df(float x, float y, float z) { return norm3d(x, y, z); }
inline double rnorm3d(double x, double y, double z) { return 1 / norm3d(x, y, z); }
inline float rnorm3df(float x, float y, float z) { return rnorm3d(x, y, z); }
inline double normcdf(double x) { return erfc(-x * M_SQRT1_2) / 2; }
inline float normcdff(float x) { return normcdf(x); }
inline void sincospi(double x, double* s, double* c) { *s = sinpi(x), *c = cospi(x); }
inline void sincospif(float x, float* s, float* c) { *s = sinpif(x), *c = cospif(x); }
inline float fdividef(float x, float y) { return x / y; }

// Macros, because the C library declares these names without defining them.
#define __sinf sinf
#define __cosf cosf
#define __tanf tanf
#define __sincosf sincosf
#define __expf expf
#define __exp10f exp10f
#define __logf logf
#define __log2f log2f
#define __log10f log10f
#define __powf powf
#define __fdividef fdividef
#define __fmaf_rn fmaf
#define __fma_rn fma
#define __fsqrt_rn sqrtf
#define __dsqrt_rn sqrt
#define __frsqrt_rn rsqrtf

inline float __saturatef(float x) { return x > 0 ? fminf(x, 1) : 0; }
inline float __frcp_rn(float x) { return 1 / x; }
inline double __drcp_rn(double x) { return 1 / x; }

// These are never fused with a neighbouring operation.
#define LF_CPU_ROUNDED(name, operation)                                                            \
  inline float __f##name##_rn(float x, float y) {                                                  \
    volatile float result = x operation y;                                                         \
    return result;                                                                                 \
  }                                                                                                \
  inline double __d##name##_rn(double x, double y) {                                               \
    volatile double result = x operation y;                                                        \
    return result;                                                                                 \
  }
LF_CPU_ROUNDED(add, +)
LF_CPU_ROUNDED(sub, -)
LF_CPU_ROUNDED(mul, *)
LF_CPU_ROUNDED(div, /)
#undef LF_CPU_ROUNDED

// A GPU clamps what is out of range.
#define LF_CPU_TO_INTEGER(name, From, To, round, least, most)                                      \
  inline To name(From x) {                                                                         \
    double whole = round(x);                                                                       \
    return isnan(x) ? 0 : whole <= least ? least : whole >= (double)most ? most : (To)whole;       \
  }
#define LF_CPU_ROUNDINGS(name, From, To, least, most)                                              \
  LF_CPU_TO_INTEGER(name##_rn, From, To, rint, least, most)                                        \
  LF_CPU_TO_INTEGER(name##_rz, From, To, trunc, least, most)                                       \
  LF_CPU_TO_INTEGER(name##_rd, From, To, floor, least, most)                                       \
  LF_CPU_TO_INTEGER(name##_ru, From, To, ceil, least, most)
LF_CPU_ROUNDINGS(__float2int, float, int, INT32_MIN, INT32_MAX)
LF_CPU_ROUNDINGS(__float2uint, float, unsigned, 0, UINT32_MAX)
LF_CPU_ROUNDINGS(__float2ll, float, long long, INT64_MIN, INT64_MAX)
LF_CPU_ROUNDINGS(__double2int, double, int, INT32_MIN, INT32_MAX)
LF_CPU_ROUNDINGS(__double2ll, double, long long, INT64_MIN, INT64_MAX)
#undef LF_CPU_ROUNDINGS
#undef LF_CPU_TO_INTEGER
inline float __int2float_rn(int x) { return x; }
inline float __uint2float_rn(unsigned x) { return x; }
inline float __double2float_rn(double x) { return x; }
inline double __int2double_rn(int x) { return x; }

inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline unsigned long long __brevll(unsigned long long x) {
  unsigned long long reversed = 0;
  for (int bit = 0; bit < 64; bit++) reversed = reversed << 1 | (x >> bit & 1);
  return reversed;
}
inline unsigned __brev(unsigned x) { return __brevll(x) >> 32; }
inline unsigned __umul24(unsigned x, unsigned y) { return (x & 0xffffff) * (y & 0xffffff); }
inline int __mul24(int x, int y) {
  return (unsigned)((int)((unsigned)x << 8) >> 8) * (unsigned)((int)((unsigned)y << 8) >> 8);
}
inline int __mulhi(int x, int y) { return (int64_t)x * y >> 32; }
inline unsigned __umulhi(unsigned x, unsigned y) { return (uint64_t)x * y >> 32; }
inline long long __mul64hi(long long x, long long y) { return (__int128)x * y >> 64; }
inline unsigned long long __umul64hi(unsigned long long x, unsigned long long y) {
  return (unsigned __int128)x * y >> 64;
}
inline unsigned __sad(int x, int y, unsigned sum) { return sum + llabs((int64_t)x - y); }
inline unsigned __usad(unsigned x, unsigned y, unsigned sum) { return sum + max(x, y) - min(x, y); }

template <class T> inline T __ldg(const T* address) { return *address; }
