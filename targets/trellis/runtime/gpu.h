// ---- The GPU: a launch for each step, with a thread for each state of each signal ----

#ifdef HAS_KERNELS
#include <string.h>

#include <stdexcept>
#include <string>

namespace {
namespace gpu {

constexpr unsigned THREADS = 128;

// A score as a number with the same order, since `atomicMax` takes integers. All scores are above
// 0.
using Key = unsigned long long;
constexpr Key SIGN = 1ull << 63;

__device__ Key key_of(double score) {
  Key bits;
  memcpy(&bits, &score, sizeof bits);
  return bits & SIGN ? ~bits : bits | SIGN;
}

EVERYWHERE Real score_of(Key key) {
  const Key bits = key & SIGN ? key & ~SIGN : ~key;
  double score;
  memcpy(&score, &bits, sizeof score);
  return Real(score);
}

struct Lane {
  size_t length;
  bool resumes;
  Index last_state;
};

// Each lane has `steps` observations, peaks, rows of pointers and states of a path, and two
// columns.
struct Batch {
  Tables tables;
  size_t steps;
  const Lane* lanes;
  const int64_t* observations;
  Real* columns;
  Key* peaks;
  State* pointers;
  int64_t* paths;
};

template <class Gather, class Branch>
__device__ void gather(Tables tables, Index y, const Real* previous, Real& best,
                       typename Gather::Extra& extra) {
  for (Index choice = 0; choice < Branch::CHOICES; choice++) {
    const Edge edge = Branch::edge(tables, y, choice);
    Gather::add(best, extra, previous[edge.source] + edge.weight, edge.source);
  }
}

template <class Gather, class... Branch>
__global__ void advance(Batch batch, size_t t, Branches<Branch...>) {
  const size_t lane = blockIdx.y, step = lane * batch.steps + t;
  const Index y = Index(blockIdx.x) * THREADS + threadIdx.x;
  if (y >= STATES || t >= batch.lanes[lane].length) return;

  Real* columns = batch.columns + 2 * lane * STATES;
  Real score = IMPOSSIBLE;
  if (t > 0 || batch.lanes[lane].resumes) {
    typename Gather::Extra extra = Gather::START;
    (gather<Gather, Branch>(batch.tables, y, columns + t % 2 * STATES, score, extra), ...);
    score = Gather::finish(score, extra) - (t > 0 ? shift_for(score_of(batch.peaks[step - 1])) : 0);
    if constexpr (Gather::HAS_POINTERS) batch.pointers[step * STATES + y] = State(extra);
  } else {
    score = initial(batch.tables, y);
  }
  score += emission(batch.tables, Index(batch.observations[step]), y);
  columns[(1 - t % 2) * STATES + y] = score;
  // The peak only grows, so a stale read costs at most an atomic operation.
  const Key key = key_of(score);
  if (key > *static_cast<volatile Key*>(&batch.peaks[step])) atomicMax(&batch.peaks[step], key);
}

__global__ void trace_paths(Batch batch) {
  const size_t first = blockIdx.x * batch.steps;
  const Lane lane = batch.lanes[blockIdx.x];
  trace_back(batch.pointers + first * STATES, lane.length, lane.last_state, batch.paths + first);
}

void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  // A failed allocation would otherwise be reported again after the next launch.
  cudaGetLastError();
  throw std::runtime_error(std::string("CUDA: ") + cudaGetErrorString(error));
}

// Device memory that only grows.
template <class T> class Buffer {
 public:
  Buffer() = default;
  Buffer(const Buffer&) = delete;
  ~Buffer() { cudaFree(items); }

  T* reserve(size_t count) {
    if (count > capacity) {
      cudaFree(items);
      items = nullptr, capacity = 0;
      check(cudaMalloc(&items, count * sizeof(T)));
      capacity = count;
    }
    return items;
  }

  T* upload(const std::vector<T>& from) {
    copy(reserve(from.size()), from.data(), from.size(), cudaMemcpyHostToDevice);
    return items;
  }

  static void copy(T* to, const T* from, size_t count, cudaMemcpyKind kind) {
    if (count) check(cudaMemcpy(to, from, count * sizeof(T), kind));
  }

 private:
  T* items = nullptr;
  size_t capacity = 0;
};

template <class T> void download(T* to, const T* from, size_t count) {
  Buffer<T>::copy(to, from, count, cudaMemcpyDeviceToHost);
}

class Engine : public ::Engine {
 public:
  Engine(const std::vector<Real>& all_values, const std::vector<Index>& all_lists)
      : tables{values.upload(all_values), lists.upload(all_lists)} {}

  void run(std::vector<Pass>& passes) override {
    std::vector<Lane> described;
    const Batch batch = upload(passes, described);
    const dim3 grid(unsigned((STATES + THREADS - 1) / THREADS), unsigned(passes.size()));
    for (size_t t = 0; t < batch.steps; t++) {
      if (batch.paths) advance<Best><<<grid, THREADS>>>(batch, t, Transitions{});
      else advance<Total><<<grid, THREADS>>>(batch, t, Transitions{});
    }
    check(cudaGetLastError());

    std::vector<Key> found(passes.size() * batch.steps);
    download(found.data(), batch.peaks, found.size());
    for (size_t lane = 0; lane < passes.size(); lane++) {
      Pass& pass = passes[lane];
      download(pass.column, batch.columns + (2 * lane + pass.length % 2) * STATES, STATES);
      for (size_t t = 0; t + 1 < pass.length; t++) {
        pass.offset += shift_for(score_of(found[lane * batch.steps + t]));
      }
      if (pass.path) described[lane].last_state = best_state(pass.column);
    }
    if (!batch.paths) return;
    lanes.upload(described);
    trace_paths<<<grid.y, 1>>>(batch);
    check(cudaGetLastError());
    for (size_t lane = 0; lane < passes.size(); lane++) {
      download(passes[lane].path, batch.paths + lane * batch.steps, passes[lane].length);
    }
  }

 private:
  Batch upload(const std::vector<Pass>& passes, std::vector<Lane>& described) {
    size_t steps = 0;
    for (const Pass& pass : passes) steps = std::max(steps, pass.length);
    std::vector<int64_t> seen(passes.size() * steps);
    Real* all_columns = columns.reserve(2 * passes.size() * STATES);
    for (size_t lane = 0; lane < passes.size(); lane++) {
      const Pass& pass = passes[lane];
      described.push_back({pass.length, pass.resumes, 0});
      std::copy_n(pass.observations, pass.length, &seen[lane * steps]);
      const size_t resumed = pass.resumes ? STATES : 0;
      columns.copy(all_columns + 2 * lane * STATES, pass.column, resumed, cudaMemcpyHostToDevice);
    }
    Batch batch = {tables,
                   steps,
                   lanes.upload(described),
                   observations.upload(seen),
                   all_columns,
                   peaks.reserve(seen.size()),
                   nullptr,
                   nullptr};
    check(cudaMemset(batch.peaks, 0, seen.size() * sizeof(Key)));
    if (passes[0].path) {
      batch.pointers = pointers.reserve(seen.size() * STATES);
      batch.paths = paths.reserve(seen.size());
    }
    return batch;
  }

  Buffer<Real> values, columns;
  Buffer<Index> lists;
  Buffer<Lane> lanes;
  Buffer<int64_t> observations, paths;
  Buffer<Key> peaks;
  Buffer<State> pointers;
  Tables tables;
};

}  // namespace gpu
}  // namespace
#endif
