// ---- A model with its tables, and checks of the input ----

#include <memory>
#include <stdexcept>
#include <string>

namespace {

[[noreturn]] void refuse(const std::string& message) { throw std::invalid_argument(message); }

void check_probability(double value, const char* what, Index first, const char* and_what,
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
    with_observations(signals[signal], [&](const auto* codes) {
      for (size_t t = 0; t < signals[signal].length; t++) {
        if (codes[t] == 0 || (codes[t] > 0 && uint64_t(codes[t]) < OUTPUTS)) continue;
        refuse("Observation " + std::to_string(codes[t]) + " at position " + std::to_string(t) +
               " of signal " + std::to_string(signal) + " is out of range: the codes are 0 to " +
               std::to_string(OUTPUTS - 1));
      }
    });
  }
}

// The logarithm of the sum of a column's probabilities.
Score total_of(const double* column) {
  const Score best = score_in(column, best_state(column));
  if (best.coarse == IMPOSSIBLE) return best;
  double sum = 0;
  for (Index y = 0; y < STATES; y++) sum += exp(score_in(column, y).lead_over(best));
  return best.plus(log(sum));
}

class Model {
 public:
  explicit Model(const HmmSettings& settings)
      : window(settings.batch_size), overlap(settings.batch_overlap) {
    if (window && overlap >= window) refuse("The batch overlap must be less than the batch size");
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
    const size_t parallel = FORWARD_SCORES / std::max<size_t>(STATES, FORWARD_STEPS);
    in_groups(signals, count, parallel, [&](std::vector<Lane>& lanes) {
      run_forward(*engine, lanes, FORWARD_STEPS);
      for (const Lane& lane : lanes) {
        results[lane.signal - signals] = total_of(lane.column.data()).carried().coarse;
      }
    });
  }

  void viterbi(const HmmSignal* signals, size_t count, size_t parallel, void* const* paths,
               size_t code_bytes) {
    in_groups(signals, count, parallel, [&](std::vector<Lane>& lanes) {
      const size_t steps = window ? window : steps_in_segment(lanes[0].end);
      const auto keep = [&](const Lane& lane, size_t segment) {
        with_integer(code_bytes, false, [&](auto code) {
          auto* path = static_cast<decltype(code)*>(paths[lane.signal - signals]);
          std::copy(lane.path.begin() + 1, lane.path.end(), path + lane.start + segment * steps);
        });
      };
      if (window) in_windows(lanes, keep);
      else run_viterbi(*engine, lanes, steps, keep);
    });
  }

  int64_t filter(int64_t observation, double* belief) {
    const HmmSignal signal = {&observation, 1, sizeof observation, true};
    check_signals(&signal, 1);
    const Index code = Index(observation);
    filtered.resize(COLUMN);
    engine->run({{&code, 1, filtered.data(), is_filtering, nullptr, LIKELIEST}});
    const Score total = total_of(filtered.data());
    is_filtering = total.coarse != IMPOSSIBLE;
    for (Index y = 0; y < STATES; y++) {
      belief[y] = is_filtering ? exp(score_in(filtered.data(), y).lead_over(total)) : 0;
    }
    return is_filtering ? int64_t(best_state(filtered.data())) : -1;
  }

  const double* memory(size_t* count) const {
    *count = is_filtering ? COLUMN : 0;
    return filtered.data();
  }

  void set_memory(const double* numbers, size_t count) {
    if (count != 0 && count != COLUMN) refuse("What was saved is of a model with other states");
    filtered.assign(numbers, numbers + count);
    is_filtering = count != 0;
  }

  int device;

 private:
  // Forward takes as many signals at once as have this many scores, and this many steps of each.
  static constexpr size_t FORWARD_SCORES = 1 << 22, FORWARD_STEPS = 1024;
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
      const size_t rows = settings.table_rows[table];
      if (rows == TABLES[table].transposed_rows) {
        refuse(name + "has " + std::to_string(rows) + " rows, which is the size of its last " +
               "argument; transpose it, or flatten it if its values are in order");
      }
      for (size_t i = 0; i < given; i++) {
        values.push_back(settings.tables[table][i]);
        if (values.back() < -IMPOSSIBLE) continue;
        refuse(name + "has " + (isnan(values.back()) ? "NaN" : "infinity") + " at index " +
               std::to_string(i) + "; its values are natural logarithms of probabilities");
      }
    }
    values.resize(VALUES);
  }

  // Gives `work` the signals that are not empty, up to `parallel` at once, and the longest first.
  template <class Work>
  static void in_groups(const HmmSignal* signals, size_t count, size_t parallel, Work work) {
    check_signals(signals, count);
    if (STATES > 1e17) throw std::bad_alloc();
    std::vector<const HmmSignal*> order;
    for (size_t signal = 0; signal < count; signal++) {
      if (signals[signal].length) order.push_back(&signals[signal]);
    }
    std::sort(order.begin(), order.end(), [](auto* a, auto* b) { return a->length > b->length; });
    for (size_t next = 0; next < order.size();) {
      std::vector<Lane> lanes;
      do {
        lanes.push_back({order[next], 0, order[next]->length});
      } while (++next < order.size() && lanes.size() < std::min(parallel, MOST_LANES));
      work(lanes);
    }
  }

  // Decodes each window as if the signal ended there, and then decodes its overlap again.
  template <class Found> void in_windows(std::vector<Lane>& lanes, Found found) {
    const size_t kept = window - overlap;
    while (!lanes.empty()) {
      for (Lane& lane : lanes) lane.end = std::min(lane.start + window, lane.signal->length);
      run_viterbi(*engine, lanes, window, found);
      while (!lanes.empty() && lanes.back().end == lanes.back().signal->length) lanes.pop_back();
      for (Lane& lane : lanes) {
        // The next window steps from the last state that is kept.
        std::fill_n(lane.column.data(), STATES, IMPOSSIBLE);
        std::fill_n(lane.column.data() + STATES, STATES, 0);
        lane.column[lane.path[kept]] = 0;
        lane.start += kept;
      }
    }
  }

  const size_t window, overlap;
  std::vector<double> values, filtered;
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
    return "There is not enough memory; decode fewer signals in parallel, or in smaller windows";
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
                         void* const* paths, size_t code_bytes) {
  return attempt(
      [&] { static_cast<Model*>(model)->viterbi(signals, count, parallel, paths, code_bytes); });
}

const char* HMM(filter)(void* model, int64_t observation, double* belief, int64_t* state) {
  return attempt([&] { *state = static_cast<Model*>(model)->filter(observation, belief); });
}

const double* HMM(get_memory)(const void* model, size_t* count) {
  return static_cast<const Model*>(model)->memory(count);
}

const char* HMM(set_memory)(void* model, const double* numbers, size_t count) {
  return attempt([&] { static_cast<Model*>(model)->set_memory(numbers, count); });
}
