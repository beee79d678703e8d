// ---- Checks of the input, and the windows of a signal ----

#include <memory>
#include <numeric>
#include <stdexcept>
#include <string>

namespace {

[[noreturn]] void refuse(const std::string& message) { throw std::invalid_argument(message); }

void check_probability(Real value, const char* what, Index first, const char* and_what,
                       Index second) {
  if (value < -IMPOSSIBLE) return;
  const std::string rest = *and_what ? and_what + std::to_string(second) : "";
  refuse(what + std::to_string(first) + rest + " is negative, or divides by zero");
}

template <class Branch> void check_edges(Tables tables) {
  for (Index choice = 0; choice < Branch::CHOICES; choice++) {
    for (Index y = 0; y < STATES; y++) {
      const Edge edge = Branch::edge(tables, y, choice);
      check_probability(edge.weight, "The probability of going from state ", edge.source,
                        " to state ", y);
    }
  }
}

template <class... Branch> void check_probabilities(Tables tables, Branches<Branch...>) {
  for (Index y = 0; y < STATES && (INITIAL_CAN_FAIL || EMISSION_CAN_FAIL); y++) {
    check_probability(initial(tables, y), "The initial probability of state ", y, "", 0);
    for (Index o = 0; o < OUTPUTS && EMISSION_CAN_FAIL; o++) {
      check_probability(emission(tables, o, y), "The probability of output ", o, " in state ", y);
    }
  }
  if (TRANSITION_CAN_FAIL) (check_edges<Branch>(tables), ...);
}

void check_signals(const HmmSignal* signals, size_t count) {
  for (size_t signal = 0; signal < count; signal++) {
    for (size_t t = 0; t < signals[signal].length; t++) {
      const int64_t code = signals[signal].observations[t];
      if (uint64_t(code) < OUTPUTS) continue;
      refuse("Observation " + std::to_string(code) + " at position " + std::to_string(t) +
             " of signal " + std::to_string(signal) + " is out of range: the codes are 0 to " +
             std::to_string(OUTPUTS - 1));
    }
  }
}

// Takes the peak out of a column, and returns it.
Real level(Real* column) {
  const Real peak = column[best_state(column)];
  for (Index y = 0; y < STATES; y++) column[y] -= shift_for(peak);
  return peak;
}

double sum_of_level(const Real* column) {
  return std::accumulate(column, column + STATES, 0.0,
                         [](double sum, double it) { return sum + exp(it); });
}

class Model {
 public:
  explicit Model(const HmmSettings& settings)
      : size(settings.batch_size), overlap(settings.batch_overlap) {
    if (overlap >= size) refuse("The batch overlap must be less than the batch size");
    load_tables(settings);
    const State* given = static_cast<const State*>(settings.lists);
    lists.assign(given, given + HMM(list_size)());
    const Tables tables = {values.data(), lists.data()};
    compute_constants(tables, values.data() + CONSTANTS);
    check_probabilities(tables, Transitions{});

#ifdef HAS_KERNELS
    int gpus = 0;
    const cudaError_t error = settings.device == HMM_CPU ? cudaSuccess : cudaGetDeviceCount(&gpus);
    if (settings.device == HMM_GPU) gpu::check(error);
    if (error == cudaSuccess && gpus > 0) engine = std::make_unique<gpu::Engine>(values, lists);
#endif
    device = engine ? HMM_GPU : HMM_CPU;
    if (!engine && settings.device == HMM_GPU) refuse("This model was not built for a GPU");
    if (!engine) engine = std::make_unique<cpu::Engine>(tables);
  }

  void forward(const HmmSignal* signals, size_t count, double* results) {
    std::fill_n(results, count, 0.0);
    const size_t parallel = std::max<size_t>(1, FORWARD_SCORES / std::max<size_t>(STATES, size));
    in_windows(signals, count, parallel, false, [&](size_t signal, size_t start, Pass& pass) {
      results[signal] += pass.offset + level(pass.column);
      if (start + pass.length == signals[signal].length)
        results[signal] += log(sum_of_level(pass.column));
      return pass.length;
    });
  }

  void viterbi(const HmmSignal* signals, size_t count, size_t parallel, int64_t* const* paths) {
    in_windows(signals, count, parallel, true, [&](size_t signal, size_t start, Pass& pass) {
      const size_t kept =
          start + pass.length == signals[signal].length ? pass.length : size - overlap;
      std::copy_n(pass.path, kept, paths[signal] + start);
      // The next window steps from the last state that is kept.
      std::fill_n(pass.column, STATES, IMPOSSIBLE);
      pass.column[pass.path[kept - 1]] = 0;
      return kept;
    });
  }

  int64_t filter(int64_t observation, double* belief) {
    const HmmSignal signal = {&observation, 1};
    check_signals(&signal, 1);
    filtered.resize(STATES);
    std::vector<Pass> passes = {{&observation, 1, filtered.data(), is_filtering, 0, nullptr}};
    engine->run(passes);
    is_filtering = level(filtered.data()) != IMPOSSIBLE;
    const double sum = is_filtering ? sum_of_level(filtered.data()) : 1;
    for (Index y = 0; y < STATES; y++) belief[y] = exp(double(filtered[y])) / sum;
    return is_filtering ? int64_t(best_state(filtered.data())) : -1;
  }

  int device;

 private:
  // Forward takes as many signals at once as have this many scores.
  static constexpr size_t FORWARD_SCORES = 1 << 24;
  // A grid has at most 65,535 rows.
  static constexpr size_t MOST_LANES = 1 << 14;

  void load_tables(const HmmSettings& settings) {
    for (size_t table = 0; TABLES[table].name; table++) {
      const std::string name = std::string("Table '") + TABLES[table].name + "' ";
      const size_t expected = TABLES[table].size, given = settings.table_sizes[table];
      if (given != expected) {
        refuse(name + "has " + std::to_string(given) + " values, but needs " +
               std::to_string(expected));
      }
      for (size_t i = 0; i < given; i++) {
        values.push_back(Real(settings.tables[table][i]));
        if (values.back() < -IMPOSSIBLE) continue;
        refuse(name + "has " + (isnan(values.back()) ? "NaN" : "infinity") + " at index " +
               std::to_string(i) + "; its values are natural logarithms of probabilities");
      }
    }
    values.resize(VALUES);
  }

  // Runs the signals a window at a time, the longest first. `finish` says how far to move on.
  template <class Finish>
  void in_windows(const HmmSignal* signals, size_t count, size_t parallel, bool decodes,
                  Finish finish) {
    check_signals(signals, count);
    std::vector<size_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(),
              [&](size_t a, size_t b) { return signals[a].length > signals[b].length; });
    const size_t lanes = std::min({parallel, count, MOST_LANES});
    const size_t window = count ? std::min(size, signals[order[0]].length) : 0;
    if (double(STATES) * lanes * (decodes ? window + 1 : 1) > 1e17) throw std::bad_alloc();
    std::vector<Real> columns(lanes * STATES);
    std::vector<int64_t> paths(decodes ? lanes * window : 0);

    for (size_t first = 0; first < count; first += lanes) {
      // Signals of a group move on together, and the shortest end first.
      for (size_t start = 0; start < signals[order[first]].length;) {
        std::vector<Pass> passes;
        for (size_t lane = 0; lane < lanes && first + lane < count; lane++) {
          const HmmSignal& signal = signals[order[first + lane]];
          const size_t covered = start == 0 ? 0 : start + (decodes ? overlap : 0);
          if (signal.length <= covered) break;
          int64_t* path = decodes ? &paths[lane * window] : nullptr;
          const size_t length = std::min(size, signal.length - start);
          passes.push_back(
              {signal.observations + start, length, &columns[lane * STATES], start > 0, 0, path});
        }
        engine->run(passes);
        size_t moved = 0;
        for (size_t lane = passes.size(); lane-- > 0;)
          moved = finish(order[first + lane], start, passes[lane]);
        start += moved;
      }
    }
  }

  const size_t size, overlap;
  std::vector<Real> values, filtered;
  std::vector<Index> lists;
  std::unique_ptr<Engine> engine;
  bool is_filtering = false;
};

template <class Work> const char* attempt(Work work) {
  static thread_local std::string message;
  try {
    work();
    return nullptr;
  } catch (const std::bad_alloc&) {
    return "There is not enough memory; use a smaller batch, or fewer signals in parallel";
  } catch (const std::exception& error) {
    return (message = error.what()).c_str();
  }
}

}  // namespace

const char* HMM(create)(const HmmSettings* settings, void** model) {
  return attempt([&] { *model = new Model(*settings); });
}

void HMM(destroy)(void* model) { delete static_cast<Model*>(model); }

size_t HMM(list_size)() { return size_t(LIST_ROWS) * STATES; }

int HMM(device)(const void* model) { return static_cast<const Model*>(model)->device; }

const char* HMM(forward)(void* model, const HmmSignal* signals, size_t count, double* results) {
  return attempt([&] { static_cast<Model*>(model)->forward(signals, count, results); });
}

const char* HMM(viterbi)(void* model, const HmmSignal* signals, size_t count, size_t parallel,
                         int64_t* const* paths) {
  return attempt([&] { static_cast<Model*>(model)->viterbi(signals, count, parallel, paths); });
}

const char* HMM(filter)(void* model, int64_t observation, double* belief, int64_t* state) {
  return attempt([&] { *state = static_cast<Model*>(model)->filter(observation, belief); });
}
