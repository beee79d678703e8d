// CUDA's vector types, with the sizes and alignments that they have on a GPU.
#pragma once

#define LF_CPU_VECTORS(name, T)                                                                    \
  struct name##1 { T x; };                                                                         \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                                               \
  struct name##3 { T x, y, z; };                                                                   \
  struct alignas(sizeof(T) > 4 ? 16 : 4 * sizeof(T)) name##4 { T x, y, z, w; };                    \
  inline name##1 make_##name##1(T x) { return {x}; }                                               \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; }                                       \
  inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }                               \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }

LF_CPU_VECTORS(char, signed char)
LF_CPU_VECTORS(uchar, unsigned char)
LF_CPU_VECTORS(short, short)
LF_CPU_VECTORS(ushort, unsigned short)
LF_CPU_VECTORS(int, int)
LF_CPU_VECTORS(uint, unsigned)
LF_CPU_VECTORS(long, long)
LF_CPU_VECTORS(ulong, unsigned long)
LF_CPU_VECTORS(longlong, long long)
LF_CPU_VECTORS(ulonglong, unsigned long long)
LF_CPU_VECTORS(float, float)
LF_CPU_VECTORS(double, double)
#undef LF_CPU_VECTORS

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  constexpr dim3(uint3 from) : x(from.x), y(from.y), z(from.z) {}
  constexpr operator uint3() const { return {x, y, z}; }
};
