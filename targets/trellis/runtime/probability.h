// ---- Probabilities, as natural logarithms ----

#include <math.h>

#include <limits>
#include <type_traits>

#if defined __CUDACC__ || defined LF_KERNELS_ON_CPU
#define HAS_KERNELS
#include <cuda_runtime.h>
#endif

#ifdef __CUDACC__
#define EVERYWHERE __host__ __device__ __forceinline__
#else
#define EVERYWHERE inline __attribute__((always_inline))
#endif
#define UNUSED [[maybe_unused]]

// glibc has these for vectors too, but declares that only under -ffast-math, which has no infinity.
#if defined __x86_64__ && defined __GLIBC__ && !defined __clang__ && !defined __CUDA_ARCH__
#define VECTORISED(name, type, symbol) \
  __attribute__((const, nothrow, simd("notinbranch"))) type name(type) asm(#symbol);
#else
#define VECTORISED(name, type, symbol) \
  UNUSED static EVERYWHERE type name(type value) { return symbol(value); }
#endif
VECTORISED(exponential, float, expf)
VECTORISED(exponential, double, exp)
VECTORISED(logarithm, float, logf)
VECTORISED(logarithm, double, log)

namespace {

constexpr Real IMPOSSIBLE = -std::numeric_limits<Real>::infinity();
constexpr Real INVALID = std::numeric_limits<Real>::quiet_NaN();
// Rounding may take a difference that should be zero this far below it.
constexpr Real ROUNDING = 8 * std::numeric_limits<Real>::epsilon();

// Unlike `?:`, this evaluates both, so that the compiler needs no jump.
template <class T> EVERYWHERE T select(bool first, T one, T other) { return first ? one : other; }

// Vector instructions gather by signed indices.
EVERYWHERE Real element(const Real* values, Index index) {
  return values[std::make_signed_t<Index>(index)];
}

// The smaller of two probabilities divided by the larger. It stops at a value that is lost in any
// sum, which keeps `exponential` on its fast path, and covers two impossible ones.
EVERYWHERE Real ratio(Real one, Real other) {
  const Real distance = -fabs(one - other);
  return exponential(distance > Real(-80) ? distance : Real(-80));
}

UNUSED EVERYWHERE Real log_sum(Real one, Real other) {
  const Real sum = (one > other ? one : other) + logarithm(1 + ratio(one, other));
  return one != one ? one : sum;
}

UNUSED EVERYWHERE Real log_difference(Real one, Real other) {
  if (other < one) return one + Real(log(-expm1(double(other) - double(one))));
  return other == one || other <= one + ROUNDING ? IMPOSSIBLE : INVALID;
}

// A body is also evaluated for pairs outside its case, where a computed index can be anything.
UNUSED EVERYWHERE Index digit_of(int64_t value, int64_t low, int64_t high) {
  return low <= value && value <= high ? value - low : 0;
}

UNUSED EVERYWHERE int64_t quotient(int64_t one, int64_t other) { return other ? one / other : 0; }

struct TableDescription {
  const char* name;
  size_t size;
};

struct Tables {
  // The tables, and then the constants.
  const Real* values;
  const Index* lists;

  EVERYWHERE Real operator[](Index index) const { return element(values, index); }
};

struct Edge {
  Index source;
  Real weight;

  EVERYWHERE void take_if(bool exists, Index other_source, Real other_weight) {
    source = select(exists, other_source, source);
    weight = select(exists, other_weight, weight);
  }
};

// Each gives a state `CHOICES` edges, of which any may be impossible.
template <class... Branch> struct Branches {
  static constexpr double EDGES = (double(Branch::CHOICES) + ...);
};

}  // namespace
