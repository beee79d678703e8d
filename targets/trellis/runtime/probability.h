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
#define VECTORISED(name, symbol) \
  __attribute__((const, nothrow, simd("notinbranch"))) double name(double) asm(#symbol);
#else
#define VECTORISED(name, symbol) \
  UNUSED static EVERYWHERE double name(double value) { return symbol(value); }
#endif
VECTORISED(exponential, exp)
VECTORISED(logarithm, log)

namespace {

constexpr double IMPOSSIBLE = -std::numeric_limits<double>::infinity();
constexpr double INVALID = std::numeric_limits<double>::quiet_NaN();
// Tables that were rounded to 32 bits may take a difference that should be zero this far below it.
constexpr double ROUNDING = 8 * std::numeric_limits<float>::epsilon();

// Unlike `?:`, this evaluates both, so that the compiler needs no jump.
template <class T> EVERYWHERE T select(bool first, T one, T other) { return first ? one : other; }

// Vector instructions gather by signed indices.
EVERYWHERE double element(const double* values, Index index) {
  return values[std::make_signed_t<Index>(index)];
}

// The smaller of two probabilities divided by the larger, given the lead of either. It stops at a
// value that is lost in any sum, which keeps `exponential` on its fast path, and covers two
// impossible ones.
EVERYWHERE double ratio(double lead) {
  const double distance = -fabs(lead);
  return exponential(distance > -80 ? distance : -80);
}

UNUSED EVERYWHERE double log_sum(double one, double other) {
  const double sum = (one > other ? one : other) + logarithm(1 + ratio(one - other));
  return one != one ? one : sum;
}

UNUSED EVERYWHERE double log_difference(double one, double other) {
  if (other < one) return one + log(-expm1(other - one));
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
  // A length of the first axis that shows an array to be transposed, or 0.
  size_t transposed_rows;
};

struct Tables {
  // The tables, and then the constants.
  const double* values;
  const Index* lists;

  EVERYWHERE double operator[](Index index) const { return element(values, index); }
};

struct Edge {
  Index source;
  double weight;

  EVERYWHERE void take_if(bool exists, Index other_source, double other_weight) {
    source = select(exists, other_source, source);
    weight = select(exists, other_weight, weight);
  }
};

// Each gives a state `CHOICES` edges, of which any may be impossible.
template <class... Branch> struct Branches {
  static constexpr double EDGES = (double(Branch::CHOICES) + ...);
};

}  // namespace
