// ---- The CPU: vectors across states, and threads across signals or across states ----

#include <sched.h>

#include <atomic>
#include <thread>

#if defined __x86_64__ && defined __GLIBC__ && !defined __clang__ && !defined __CUDA_ARCH__
// Jump threading would turn the selections of a merged branch into jumps, which do not vectorise.
#define FOR_EACH_PROCESSOR \
  __attribute__((target_clones("avx2", "default"), optimize("no-thread-jumps")))
#else
#define FOR_EACH_PROCESSOR
#endif

namespace {
namespace cpu {

// The states whose partial results are kept at once. Threads share whole blocks, so their number
// changes no result.
constexpr Index BLOCK = STATES < 256 ? STATES : 256;
constexpr Index BLOCKS = (STATES + BLOCK - 1) / BLOCK;
// The edges that make it worth starting a thread, and making threads wait for each other.
constexpr double WORTH_A_THREAD = 2e5, WORTH_A_BARRIER = 2e4;

struct Step {
  Tables tables;
  Index observation;
  // Null at the start of a signal.
  const Real* previous;
  Real shift;
  Real* next;
  State* pointers;
};

#define INLINE inline __attribute__((always_inline))

template <class Gather, class Branch>
INLINE void gather(const Step& step, Index first, Index count, Real* __restrict best,
                   typename Gather::Extra* __restrict extra) {
  for (Index choice = 0; choice < Branch::CHOICES; choice++) {
    for (int i = 0; i < int(count); i++) {
      const Edge edge = Branch::edge(step.tables, first + i, choice);
      Gather::add(best[i], extra[i], element(step.previous, edge.source) + edge.weight,
                  edge.source);
    }
  }
}

// Returns the peak of these blocks.
template <class Gather, class... Branch>
INLINE Real advance(const Step step, Index block, Index end, Branches<Branch...>) {
  Real peaks[BLOCK], best[BLOCK];
  typename Gather::Extra extra[BLOCK];
  std::fill_n(peaks, BLOCK, IMPOSSIBLE);
  for (; block < end; block++) {
    const Index first = block * BLOCK, count = std::min(BLOCK, STATES - first);
    if (step.previous) {
      std::fill_n(best, BLOCK, IMPOSSIBLE);
      std::fill_n(extra, BLOCK, Gather::START);
      (gather<Gather, Branch>(step, first, count, best, extra), ...);
      for (int i = 0; i < int(count); i++) best[i] = Gather::finish(best[i], extra[i]) - step.shift;
      if constexpr (Gather::HAS_POINTERS) std::copy_n(extra, count, step.pointers + first);
    } else {
      for (int i = 0; i < int(count); i++) best[i] = initial(step.tables, first + i);
    }
    for (int i = 0; i < int(count); i++) {
      best[i] += emission(step.tables, step.observation, first + i);
      peaks[i] = select(best[i] > peaks[i], best[i], peaks[i]);
    }
    std::copy_n(best, count, step.next + first);
  }
  return *std::max_element(peaks, peaks + BLOCK);
}

FOR_EACH_PROCESSOR Real advance(const Step& step, Index block, Index end) {
  return step.pointers ? advance<Best>(step, block, end, Transitions{})
                       : advance<Total>(step, block, end, Transitions{});
}

// Runs `work(0)` to `work(count - 1)` at once.
template <class Work> void in_threads(size_t count, const Work& work) {
  std::vector<std::thread> threads;
  for (size_t member = 1; member < count; member++) threads.emplace_back(work, member);
  work(0);
  for (std::thread& thread : threads) thread.join();
}

size_t cores() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

// The threads that work on one pass, and their memory.
class Team {
 public:
  void prepare(size_t members, size_t pointer_rows) {
    size = members;
    peaks.resize(2 * size);
    spare.resize(STATES);
    pointers.resize(std::max(pointers.size(), pointer_rows * STATES));
  }

  void run(Tables tables, Pass& pass) {
    arrivals = 0;
    in_threads(size, [&](size_t member) { run_member(tables, pass, member); });
    if (pass.length % 2) std::copy(spare.begin(), spare.end(), pass.column);
    if (pass.path) trace_back(pointers.data(), pass.length, best_state(pass.column), pass.path);
  }

 private:
  void run_member(Tables tables, Pass& pass, size_t member) {
    Real* const columns[2] = {pass.column, spare.data()};
    Real shift = 0;
    for (size_t t = 0; t < pass.length; t++) {
      if (member == 0) pass.offset += shift;
      const Real* previous = t > 0 || pass.resumes ? columns[t % 2] : nullptr;
      State* row = pass.path ? &pointers[t * STATES] : nullptr;
      const Step step = {tables, Index(pass.observations[t]), previous,
                         shift,  columns[1 - t % 2],          row};
      // Two sets take turns, since a quick thread writes its next peak while a slow one reads.
      Real* found = &peaks[t % 2 * size];
      found[member] = advance(step, BLOCKS * member / size, BLOCKS * (member + 1) / size);
      if (size > 1) {
        for (arrivals++; arrivals < (t + 1) * size;) std::this_thread::yield();
      }
      shift = shift_for(*std::max_element(found, found + size));
    }
  }

  size_t size = 1;
  std::atomic<size_t> arrivals;
  std::vector<Real> peaks, spare;
  std::vector<State> pointers;
};

class Engine : public ::Engine {
 public:
  explicit Engine(Tables tables) : tables(tables), teams(cores()) {}

  void run(std::vector<Pass>& passes) override {
    size_t longest = 0;
    for (const Pass& pass : passes) longest = std::max(longest, pass.length);
    const double per_step = STATES * Transitions::EDGES, per_pass = per_step * longest;
    const auto at_most = [](size_t limit, double worth) {
      return size_t(std::clamp<double>(worth, 1, limit));
    };
    const size_t count =
        at_most(std::min(teams.size(), passes.size()), per_pass * passes.size() / WORTH_A_THREAD);
    const size_t members = at_most(teams.size() / count,
                                   std::min(per_step / WORTH_A_BARRIER, per_pass / WORTH_A_THREAD));
    for (size_t team = 0; team < count; team++) {
      teams[team].prepare(std::min<size_t>(members, BLOCKS), passes[0].path ? longest : 0);
    }
    std::atomic<size_t> next = 0;
    in_threads(count, [&](size_t team) {
      for (size_t pass; (pass = next++) < passes.size();) teams[team].run(tables, passes[pass]);
    });
  }

 private:
  Tables tables;
  std::vector<Team> teams;
};

}  // namespace cpu
}  // namespace
