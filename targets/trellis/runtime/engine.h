// ---- What the CPU and the GPU share ----

#include <algorithm>
#include <vector>

namespace {

// Steps through part of a signal. A column has a score for each state. Each step takes the previous
// column's peak out of the scores and adds it to `offset`, so that they never grow large and
// coarse.
struct Pass {
  const int64_t* observations;
  size_t length;
  // Gets the last column.
  Real* column;
  // Whether `column` has the scores before the first observation.
  bool resumes;
  double offset;
  // For Viterbi, gets a state for each observation.
  int64_t* path;
};

struct Engine {
  virtual ~Engine() = default;
  // No pass is empty, and either all have a path or none has.
  virtual void run(std::vector<Pass>& passes) = 0;
};

// How Forward and Viterbi gather a state's edges: the best score, and what goes with it.
struct Total {
  // The sum of all scores, as a multiple of the best.
  using Extra = Real;
  static constexpr bool HAS_POINTERS = false;
  static constexpr Extra START = 1;

  static EVERYWHERE void add(Real& best, Extra& sum, Real score, Index) {
    const Real part = ratio(score, best);
    sum = select(score > best, sum * part + 1, sum + part);
    best = select(score > best, score, best);
  }
  static EVERYWHERE Real finish(Real best, Extra sum) { return best + logarithm(sum); }
};

struct Best {
  // The lowest predecessor with the best score.
  using Extra = Index;
  static constexpr bool HAS_POINTERS = true;
  static constexpr Extra START = 0;

  static EVERYWHERE void add(Real& best, Extra& from, Real score, Index source) {
    from = select((score > best) | ((score == best) & (source < from)), source, from);
    best = select(score > best, score, best);
  }
  static EVERYWHERE Real finish(Real best, Extra) { return best; }
};

// A column in which every state is impossible stays so.
EVERYWHERE Real shift_for(Real peak) { return peak == IMPOSSIBLE ? 0 : peak; }

Index best_state(const Real* column) { return std::max_element(column, column + STATES) - column; }

// `pointers` has a row of predecessors for each step.
EVERYWHERE void trace_back(const State* pointers, size_t length, Index last, int64_t* path) {
  path[length - 1] = last;
  for (size_t step = length - 1; step > 0; step--) {
    path[step - 1] = pointers[step * STATES + path[step]];
  }
}

}  // namespace
