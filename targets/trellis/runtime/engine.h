// ---- What the CPU and the GPU share ----

#include <algorithm>
#include <vector>

namespace {

// A logarithm, as the sum of two parts. Scores grow with the signal, and so does the lead of one
// state over another that may still win. A step adds to the small part, so its rounding does not
// grow with either.
struct Score {
  double coarse, fine;

  EVERYWHERE Score plus(double weight) const { return {coarse, fine + weight}; }

  // NaN if both are impossible.
  EVERYWHERE double lead_over(Score other) const {
    return (coarse - other.coarse) + (fine - other.fine);
  }

  EVERYWHERE void take_if(bool is_better, Score other) {
    coarse = select(is_better, other.coarse, coarse);
    fine = select(is_better, other.fine, fine);
  }

  // The same value, with no more in `fine` than `coarse` has no digits for.
  EVERYWHERE Score carried() const {
    const double sum = coarse + fine;
    return {sum, select(sum == IMPOSSIBLE, 0.0, fine - (sum - coarse))};
  }
};

// A column has each state's score at one step: all coarse parts, and then all fine ones.
constexpr size_t COLUMN = 2 * size_t(STATES);

EVERYWHERE Score score_in(const double* column, Index y) {
  return {element(column, y), element(column + STATES, y)};
}

Index best_state(const double* column) {
  Index best = 0;
  for (Index y = 1; y < STATES; y++) {
    if (score_in(column, y).lead_over(score_in(column, best)) > 0) best = y;
  }
  return best;
}

constexpr Index LIKELIEST = STATES;

// Steps through part of a signal.
struct Pass {
  const Index* observations;
  size_t length;
  // Gets the last column.
  double* column;
  // Whether `column` has the scores before the first observation.
  bool resumes;
  // For Viterbi, gets the state before the first observation, and then one for each.
  Index* path;
  // The state in which that path ends, or LIKELIEST.
  Index last_state;
};

struct Engine {
  virtual ~Engine() = default;
  // No pass is empty, and either all have a path or none has.
  virtual void run(const std::vector<Pass>& passes) = 0;
};

// How Forward and Viterbi gather a state's edges: the best score, and what goes with it.
struct Total {
  // The sum of all scores, as a multiple of the best.
  using Extra = double;
  static constexpr bool HAS_POINTERS = false;

  static EVERYWHERE Extra first(Index) { return 1; }
  static EVERYWHERE void add(Score& best, Extra& sum, Score score, Index) {
    const double lead = score.lead_over(best), part = ratio(lead);
    sum = select(lead > 0, sum * part + 1, sum + part);
    best.take_if(lead > 0, score);
  }
  static EVERYWHERE Score finish(Score best, Extra sum) { return best.plus(logarithm(sum)); }
};

struct Best {
  // The lowest predecessor with the best score.
  using Extra = Index;
  static constexpr bool HAS_POINTERS = true;

  static EVERYWHERE Extra first(Index source) { return source; }
  static EVERYWHERE void add(Score& best, Extra& from, Score score, Index source) {
    const double lead = score.lead_over(best);
    from = select((lead > 0) | ((lead == 0) & (source < from)), source, from);
    best.take_if(lead > 0, score);
  }
  static EVERYWHERE Score finish(Score best, Extra) { return best; }
};

// `pointers` has a row of predecessors for each step.
EVERYWHERE void trace_back(const State* pointers, size_t length, Index last, Index* path) {
  path[length] = last;
  for (size_t step = length; step-- > 0;) path[step] = pointers[step * STATES + path[step + 1]];
}

Index end_of_path(const Pass& pass) {
  return pass.last_state == LIKELIEST ? best_state(pass.column) : pass.last_state;
}

}  // namespace
