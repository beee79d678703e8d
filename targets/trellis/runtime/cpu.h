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
  const double* previous;
  double* next;
  State* pointers;
};

#define INLINE inline __attribute__((always_inline))

// The edges of a block of states, as far as they have been gathered.
template <class Gather> struct Gathered {
  double coarse[BLOCK], fine[BLOCK];
  typename Gather::Extra extra[BLOCK];

  INLINE Score get(int i) const { return {coarse[i], fine[i]}; }
  INLINE void set(int i, Score score) { coarse[i] = score.coarse, fine[i] = score.fine; }

  template <class Branch> INLINE void start(const Step& step, Index first, int count) {
    for (int i = 0; i < count; i++) {
      const Edge edge = Branch::edge(step.tables, first + i, 0);
      set(i, score_in(step.previous, edge.source).plus(edge.weight));
      extra[i] = Gather::first(edge.source);
    }
  }

  template <class Branch> INLINE void add(const Step& step, Index first, int count, Index choice) {
    for (; choice < Branch::CHOICES; choice++) {
      for (int i = 0; i < count; i++) {
        const Edge edge = Branch::edge(step.tables, first + i, choice);
        const Score score = score_in(step.previous, edge.source).plus(edge.weight);
        Score best = get(i);
        Gather::add(best, extra[i], score, edge.source);
        set(i, best);
      }
    }
  }
};

template <class Gather, class First, class... Rest>
INLINE void advance(const Step step, Index block, Index end, Branches<First, Rest...>) {
  Gathered<Gather> best;
  for (; block < end; block++) {
    const Index first = block * BLOCK;
    const int count = int(std::min(BLOCK, STATES - first));
    if (step.previous) {
      best.template start<First>(step, first, count);
      best.template add<First>(step, first, count, 1);
      (best.template add<Rest>(step, first, count, 0), ...);
      for (int i = 0; i < count; i++) best.set(i, Gather::finish(best.get(i), best.extra[i]));
    } else {
      for (int i = 0; i < count; i++) best.set(i, {initial(step.tables, first + i), 0});
      std::fill_n(best.extra, count, 0);
    }
    for (int i = 0; i < count; i++) {
      best.set(i, best.get(i).plus(emission(step.tables, step.observation, first + i)).carried());
    }
    std::copy_n(best.coarse, count, step.next + first);
    std::copy_n(best.fine, count, step.next + STATES + first);
    if constexpr (Gather::HAS_POINTERS) std::copy_n(best.extra, count, step.pointers + first);
  }
}

FOR_EACH_PROCESSOR void advance(const Step& step, Index block, Index end) {
  if (step.pointers) advance<Best>(step, block, end, Transitions{});
  else advance<Total>(step, block, end, Transitions{});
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
    spare.resize(COLUMN);
    if (pointers.size() < pointer_rows * STATES) {
      // Growing in place would hold the old rows and up to twice the new.
      pointers = std::vector<State>();
      pointers.resize(pointer_rows * STATES);
    }
  }

  void run(Tables tables, const Pass& pass) {
    arrivals = 0;
    in_threads(size, [&](size_t member) { run_member(tables, pass, member); });
    if (pass.length % 2) std::copy(spare.begin(), spare.end(), pass.column);
    if (pass.path) trace_back(pointers.data(), pass.length, end_of_path(pass), pass.path);
  }

 private:
  void run_member(Tables tables, const Pass& pass, size_t member) {
    double* const columns[2] = {pass.column, spare.data()};
    for (size_t t = 0; t < pass.length; t++) {
      const double* previous = t > 0 || pass.resumes ? columns[t % 2] : nullptr;
      State* row = pass.path ? &pointers[t * STATES] : nullptr;
      const Step step = {tables, pass.observations[t], previous, columns[1 - t % 2], row};
      advance(step, BLOCKS * member / size, BLOCKS * (member + 1) / size);
      if (size > 1) {
        for (arrivals++; arrivals < (t + 1) * size;) std::this_thread::yield();
      }
    }
  }

  size_t size = 1;
  std::atomic<size_t> arrivals;
  std::vector<double> spare;
  std::vector<State> pointers;
};

class Engine : public ::Engine {
 public:
  explicit Engine(Tables tables) : tables(tables), teams(cores()) {}

  void run(const std::vector<Pass>& passes) override {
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
