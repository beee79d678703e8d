// ---- Loops on a GPU. An array stays there until the host reads or sets an element. ----

#ifdef HAS_KERNELS

enum { THREADS = 128, MOST_BLOCKS = 1024 };

static void check_cuda(cudaError_t error) {
  if (error != cudaSuccess) fail(SOURCE_FILE, "CUDA: %s", cudaGetErrorString(error));
}

static void allocate_on_device(Array array) {
  check_cuda(cudaMallocAsync(&array->device, bytes_of(array) + 8, 0));
}

static Array new_result(int64_t rows, int64_t columns) {
  Array array = new_shape(rows, columns, SOURCE_FILE);
  allocate_on_device(array);
  return array;
}

static void* on_host(Array array) {
  if (!array->host) {
    array->host = allocate(bytes_of(array), SOURCE_FILE);
    check_cuda(cudaMemcpy(array->host, array->device, bytes_of(array), cudaMemcpyDeviceToHost));
  }
  return array->host;
}

static const void* for_loops(Array array) {
  if (!array->device) {
    allocate_on_device(array);
    check_cuda(cudaMemcpy(array->device, array->host, bytes_of(array), cudaMemcpyHostToDevice));
  }
  return array->device;
}

static void drop_device_copy(Array array) {
  if (array->device) check_cuda(cudaFreeAsync(array->device, 0));
  array->device = NULL;
}

// The grid follows from the size alone, so every GPU adds in the same order.
static unsigned blocks_for(int64_t count) {
  return count < THREADS * MOST_BLOCKS ? unsigned(count / THREADS + 1) : unsigned(MOST_BLOCKS);
}

template <class T, class Formula>
__global__ void fill_kernel(Formula formula, int64_t count, int64_t columns, T* output) {
  for (int64_t i = blockIdx.x * THREADS + threadIdx.x; i < count; i += gridDim.x * THREADS) {
    output[i] = formula(i / columns, i % columns);
  }
}

template <class T, class Formula>
static Array fill_on_device(Formula formula, int64_t rows, int64_t columns) {
  Array result = new_result(rows, columns);
  fill_kernel<T><<<blocks_for(rows * columns), THREADS>>>(formula, rows * columns, columns,
                                                          (T*)result->device);
  check_cuda(cudaGetLastError());
  return result;
}

// Each block adds its rows into a row of `parts`. With no matrix, it adds the weights themselves.
template <class T, class Formula>
__global__ void combine_kernel(Formula formula, int64_t rows, int64_t columns, const T* matrix,
                               T* parts) {
  __shared__ T weights[THREADS];
  T* sums = parts + blockIdx.x * columns;
  for (int64_t column = threadIdx.x; column < columns; column += THREADS) sums[column] = 0;
  for (int64_t first = blockIdx.x * THREADS; first < rows; first += gridDim.x * THREADS) {
    const int64_t count = rows - first < THREADS ? rows - first : int64_t(THREADS);
    if (threadIdx.x < count) weights[threadIdx.x] = formula(first + threadIdx.x, 0);
    __syncthreads();
    for (int64_t column = threadIdx.x; column < columns; column += THREADS) {
      T sum = 0;
      for (int i = 0; i < count; i++)
        sum += weights[i] * (matrix ? matrix[(first + i) * columns + column] : 1);
      sums[column] += sum;
    }
    __syncthreads();
  }
}

namespace {
template <class T> struct ColumnSum {
  const T* parts;
  int64_t rows, columns;

  __device__ T operator()(int64_t column, int64_t) const {
    T sum = 0;
    for (int64_t row = 0; row < rows; row++) sum += parts[row * columns + column];
    return sum;
  }
};
}  // namespace

template <class T, class Formula>
static Array combine_on_device(Formula formula, int64_t rows, int64_t columns, const void* matrix) {
  const unsigned blocks = blocks_for(rows);
  OWNED parts = new_result(blocks, columns);
  combine_kernel<T>
      <<<blocks, THREADS>>>(formula, rows, columns, (const T*)matrix, (T*)parts->device);
  return fill_on_device<T>(ColumnSum<T>{(const T*)parts->device, blocks, columns}, columns, 1);
}

#define FORMULA(name, use, type)                                    \
  namespace {                                                       \
  struct name##_##use##_formula {                                   \
    name##_inputs in;                                               \
    __device__ type operator()(int64_t row, int64_t column) const { \
      return name(in, row, column);                                 \
    }                                                               \
  };                                                                \
  }

#define FILL(name, type)                                                               \
  FORMULA(name, fill, type)                                                            \
  HELPER Array name##_fill(name##_inputs in, int64_t rows, int64_t columns, int64_t) { \
    return fill_on_device<type>(name##_fill_formula{in}, rows, columns);               \
  }

#define SUM(name, type)                                                         \
  FORMULA(name, sum, type)                                                      \
  HELPER type name##_sum(name##_inputs in, int64_t rows) {                      \
    OWNED sum = combine_on_device<type>(name##_sum_formula{in}, rows, 1, NULL); \
    return *(const type*)on_host(sum);                                          \
  }

#define COMBINE(name, type)                                                                   \
  FORMULA(name, combine, type)                                                                \
  HELPER Array name##_combine(name##_inputs in, Array matrix) {                               \
    return combine_on_device<type>(name##_combine_formula{in}, matrix->rows, matrix->columns, \
                                   for_loops(matrix));                                        \
  }

#endif
