// ---- The GPU: a launch for each step, with a thread for each state of each signal ----

#ifdef HAS_KERNELS
#include <stdexcept>
#include <string>

namespace {
namespace gpu {

constexpr unsigned THREADS = 128;

struct Lane {
  size_t length;
  bool resumes;
  Index last_state;
};

// Each lane has `steps` observations and rows of pointers, a path of one more state, and two
// columns.
struct Batch {
  Tables tables;
  size_t steps;
  const Lane* lanes;
  const Index* observations;
  double* columns;
  State* pointers;
  Index* paths;
};

template <class Gather, class Branch>
__device__ void gather(Tables tables, Index y, Index choice, const double* previous, Score& best,
                       typename Gather::Extra& extra) {
  for (; choice < Branch::CHOICES; choice++) {
    const Edge edge = Branch::edge(tables, y, choice);
    Gather::add(best, extra, score_in(previous, edge.source).plus(edge.weight), edge.source);
  }
}

template <class Gather, class First, class... Rest>
__global__ void advance(Batch batch, size_t t, Branches<First, Rest...>) {
  const size_t lane = blockIdx.y, step = lane * batch.steps + t;
  const Index y = Index(blockIdx.x) * THREADS + threadIdx.x;
  if (y >= STATES || t >= batch.lanes[lane].length) return;

  const double* previous = batch.columns + (2 * lane + t % 2) * COLUMN;
  double* next = batch.columns + (2 * lane + 1 - t % 2) * COLUMN;
  Score score;
  typename Gather::Extra extra = 0;
  if (t > 0 || batch.lanes[lane].resumes) {
    const Edge edge = First::edge(batch.tables, y, 0);
    score = score_in(previous, edge.source).plus(edge.weight);
    extra = Gather::first(edge.source);
    gather<Gather, First>(batch.tables, y, 1, previous, score, extra);
    (gather<Gather, Rest>(batch.tables, y, 0, previous, score, extra), ...);
    score = Gather::finish(score, extra);
  } else {
    score = {initial(batch.tables, y), 0};
  }
  score = score.plus(emission(batch.tables, batch.observations[step], y)).carried();
  next[y] = score.coarse;
  next[STATES + y] = score.fine;
  if constexpr (Gather::HAS_POINTERS) batch.pointers[step * STATES + y] = State(extra);
}

__global__ void trace_paths(Batch batch) {
  const size_t at = blockIdx.x;
  trace_back(batch.pointers + at * batch.steps * STATES, batch.lanes[at].length,
             batch.lanes[at].last_state, batch.paths + at * (batch.steps + 1));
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
  Engine(const std::vector<double>& all_values, const std::vector<Index>& all_lists)
      : tables{values.upload(all_values), lists.upload(all_lists)} {}

  void run(const std::vector<Pass>& passes) override {
    std::vector<Lane> described;
    const Batch batch = upload(passes, described);
    const dim3 grid(unsigned((STATES + THREADS - 1) / THREADS), unsigned(passes.size()));
    for (size_t t = 0; t < batch.steps; t++) {
      if (batch.paths) advance<Best><<<grid, THREADS>>>(batch, t, Transitions{});
      else advance<Total><<<grid, THREADS>>>(batch, t, Transitions{});
    }
    check(cudaGetLastError());

    for (size_t lane = 0; lane < passes.size(); lane++) {
      const Pass& pass = passes[lane];
      download(pass.column, batch.columns + (2 * lane + pass.length % 2) * COLUMN, COLUMN);
      if (pass.path) described[lane].last_state = end_of_path(pass);
    }
    if (!batch.paths) return;
    lanes.upload(described);
    trace_paths<<<grid.y, 1>>>(batch);
    check(cudaGetLastError());
    for (size_t lane = 0; lane < passes.size(); lane++) {
      download(passes[lane].path, batch.paths + lane * (batch.steps + 1), passes[lane].length + 1);
    }
  }

 private:
  Batch upload(const std::vector<Pass>& passes, std::vector<Lane>& described) {
    size_t steps = 0;
    for (const Pass& pass : passes) steps = std::max(steps, pass.length);
    std::vector<Index> seen(passes.size() * steps);
    double* all_columns = columns.reserve(2 * passes.size() * COLUMN);
    for (size_t lane = 0; lane < passes.size(); lane++) {
      const Pass& pass = passes[lane];
      described.push_back({pass.length, pass.resumes, 0});
      std::copy_n(pass.observations, pass.length, &seen[lane * steps]);
      const size_t resumed = pass.resumes ? COLUMN : 0;
      columns.copy(all_columns + 2 * lane * COLUMN, pass.column, resumed, cudaMemcpyHostToDevice);
    }
    Batch batch = {tables,      steps,   lanes.upload(described), observations.upload(seen),
                   all_columns, nullptr, nullptr};
    if (passes[0].path) {
      batch.pointers = pointers.reserve(seen.size() * STATES);
      batch.paths = paths.reserve(seen.size() + passes.size());
    }
    return batch;
  }

  Buffer<double> values, columns;
  Buffer<Index> lists, observations, paths;
  Buffer<Lane> lanes;
  Buffer<State> pointers;
  Tables tables;
};

}  // namespace gpu
}  // namespace
#endif
