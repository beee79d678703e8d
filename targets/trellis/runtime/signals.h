// ---- Forward and Viterbi over whole signals, a segment at a time ----

#include <new>

namespace {

// Codes are read and written in the caller's own integers, since a wider copy could take more
// memory than all else.
template <class Visit> void with_integer(size_t bytes, bool is_signed, Visit visit) {
  switch (bytes) {
    case 1: return is_signed ? visit(int8_t()) : visit(uint8_t());
    case 2: return is_signed ? visit(int16_t()) : visit(uint16_t());
    case 4: return is_signed ? visit(int32_t()) : visit(uint32_t());
    default: return is_signed ? visit(int64_t()) : visit(uint64_t());
  }
}

template <class Visit> void with_observations(const HmmSignal& signal, Visit visit) {
  with_integer(signal.code_bytes, signal.is_signed, [&](auto code) {
    visit(static_cast<const decltype(code)*>(signal.observations));
  });
}

// The steps from `start` to `end` of one signal. Several lanes run at once.
struct Lane {
  const HmmSignal* signal;
  size_t start, end;
  // The scores before the next segment, of which there are none at a signal's start.
  std::vector<double> column = std::vector<double>(COLUMN);
  std::vector<Index> observations = {}, path = {};

  size_t segments(size_t steps) const { return (end - start + steps - 1) / steps; }

  Pass pass(size_t segment, size_t steps) {
    const size_t first = start + segment * steps, length = std::min(steps, end - first);
    with_observations(*signal, [&](const auto* codes) {
      observations.assign(codes + first, codes + first + length);
    });
    return {observations.data(), length, column.data(), first > 0, nullptr, LIKELIEST};
  }

  Pass decoding_pass(size_t segment, size_t steps, Index last_state) {
    Pass decoding = pass(segment, steps);
    path.resize(decoding.length + 1);
    decoding.path = path.data();
    decoding.last_state = last_state;
    return decoding;
  }
};

// Leaves the last column in each lane. The longest lane is the first.
void run_forward(Engine& engine, std::vector<Lane>& lanes, size_t steps) {
  for (size_t segment = 0; segment < lanes[0].segments(steps); segment++) {
    std::vector<Pass> passes;
    for (Lane& lane : lanes) {
      if (segment < lane.segments(steps)) passes.push_back(lane.pass(segment, steps));
    }
    engine.run(passes);
  }
}

// The steps in a segment of Viterbi. Its pointers then take as much memory as the columns between
// segments, which makes the sum least, unless that is too little to be worth a second sweep.
size_t steps_in_segment(size_t length) {
  constexpr double SMALL_BYTES = 1 << 22;
  constexpr double STEP_BYTES = double(STATES) * sizeof(State) + 2 * sizeof(Index);
  const double balanced = sqrt(double(length) * COLUMN * sizeof(double) / STEP_BYTES);
  return size_t(ceil(std::max(balanced, SMALL_BYTES / STEP_BYTES)));
}

// Finds each lane's best path with pointers for only `steps` steps. One sweep keeps the column
// before each segment. A second goes back, and works each segment out again from its column, now
// knowing the state in which it ends. The longest lane is the first. `found(lane, segment)` is
// called once the lane's `path` is that of the segment.
template <class Found>
void run_viterbi(Engine& engine, std::vector<Lane>& lanes, size_t steps, Found found) {
  const size_t most = lanes[0].segments(steps), longest = lanes[0].end - lanes[0].start;
  if (double(STATES) * lanes.size() * std::min(steps, longest) > 1e17) throw std::bad_alloc();
  std::vector<std::vector<std::vector<double>>> saved(lanes.size());
  for (size_t segment = 0; segment < most; segment++) {
    std::vector<Pass> passes;
    for (size_t at = 0; at < lanes.size() && segment < lanes[at].segments(steps); at++) {
      if (segment + 1 < lanes[at].segments(steps)) saved[at].push_back(lanes[at].column);
      passes.push_back(lanes[at].decoding_pass(segment, steps, LIKELIEST));
    }
    engine.run(passes);
  }
  for (Lane& lane : lanes) found(lane, lane.segments(steps) - 1);

  for (size_t segment = most - 1; segment-- > 0;) {
    std::vector<Pass> passes;
    for (size_t at = 0; at < lanes.size() && segment < saved[at].size(); at++) {
      lanes[at].column = std::move(saved[at][segment]);
      passes.push_back(lanes[at].decoding_pass(segment, steps, lanes[at].path[0]));
    }
    engine.run(passes);
    for (size_t at = 0; at < passes.size(); at++) found(lanes[at], segment);
  }
}

}  // namespace
