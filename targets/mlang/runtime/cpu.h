// ---- Loops on the CPU ----

#ifndef HAS_KERNELS

static Array new_result(int64_t rows, int64_t columns) {
  return new_on_host(rows, columns, SOURCE_FILE);
}
static void* on_host(Array array) { return array->host; }
static const void* for_loops(Array array) { return array->host; }
static void drop_device_copy(UNUSED Array array) {}

#if defined __x86_64__ && defined __GLIBC__ && !defined __clang__
#define FOR_EACH_PROCESSOR __attribute__((target_clones("avx2", "default")))
#else
#define FOR_EACH_PROCESSOR
#endif

// Rows are cut into chunks by their size alone, so the number of threads changes no sum.
enum { MOST_CHUNKS = 64, VALUES_IN_A_CHUNK = 1 << 17 };

typedef struct Job {
  void (*work)(const struct Job* job, int64_t chunk, int64_t first_row, int64_t end_row);
  const void* inputs;
  int64_t rows, columns;
  const void* matrix;
  void* output;
  int64_t chunks, next_chunk;
} Job;

HELPER int64_t chunks_for(int64_t rows, int64_t cost) {
  const double worth = (double)rows * cost / VALUES_IN_A_CHUNK;
  const int64_t most = rows < MOST_CHUNKS ? rows : (int64_t)MOST_CHUNKS;
  return worth < 1 ? 1 : worth < most ? (int64_t)worth : most;
}

static void* take_chunks(void* shared) {
  Job* job = (Job*)shared;
  for (int64_t chunk;
       (chunk = __atomic_fetch_add(&job->next_chunk, 1, __ATOMIC_RELAXED)) < job->chunks;) {
    job->work(job, chunk, job->rows * chunk / job->chunks, job->rows * (chunk + 1) / job->chunks);
  }
  return NULL;
}

HELPER void run_job(Job* job) {
  cpu_set_t allowed;
  const bool can_share = job->chunks > 1 && sched_getaffinity(0, sizeof allowed, &allowed) == 0;
  const int cores = can_share ? CPU_COUNT(&allowed) : 1;
  pthread_t threads[MOST_CHUNKS];
  int started = 0;
  while (started + 1 < cores && started + 1 < job->chunks &&
         pthread_create(&threads[started], NULL, take_chunks, job) == 0) {
    started++;
  }
  take_chunks(job);
  while (started > 0) pthread_join(threads[--started], NULL);
}

#define FILL(name, type)                                                                           \
  static void name##_fill_rows(const Job* job, UNUSED int64_t chunk, int64_t first, int64_t end) { \
    const name##_inputs in = *(const name##_inputs*)job->inputs;                                   \
    const int64_t columns = job->columns;                                                          \
    type* __restrict output = (type*)job->output;                                                  \
    for (int64_t row = first; row < end && columns == 1; row++) output[row] = name(in, row, 0);    \
    for (int64_t row = first; row < end && columns > 1; row++) {                                   \
      for (int64_t i = 0; i < columns; i++) output[row * columns + i] = name(in, row, i);          \
    }                                                                                              \
  }                                                                                                \
  HELPER Array name##_fill(name##_inputs in, int64_t rows, int64_t columns, int64_t cost) {        \
    Array result = new_result(rows, columns);                                                      \
    Job job = {name##_fill_rows,                                                                   \
               &in,                                                                                \
               rows,                                                                               \
               columns,                                                                            \
               NULL,                                                                               \
               result->host,                                                                       \
               chunks_for(rows, columns * cost),                                                   \
               0};                                                                                 \
    run_job(&job);                                                                                 \
    return result;                                                                                 \
  }

#define SUM(name, type)                                                                    \
  static void name##_sum_rows(const Job* job, int64_t chunk, int64_t first, int64_t end) { \
    const name##_inputs in = *(const name##_inputs*)job->inputs;                           \
    SUM_IN_LANES(type, end - first, name(in, first + i, 0));                               \
    ((type*)job->output)[chunk] = sum;                                                     \
  }                                                                                        \
  HELPER type name##_sum(name##_inputs in, int64_t rows) {                                 \
    type parts[MOST_CHUNKS], sum = 0;                                                      \
    Job job = {name##_sum_rows, &in, rows, 1, NULL, parts, chunks_for(rows, 1), 0};        \
    run_job(&job);                                                                         \
    for (int64_t chunk = 0; chunk < job.chunks; chunk++) sum += parts[chunk];              \
    return sum;                                                                            \
  }

// Between the sums of two chunks, so that threads share no cache line.
enum { GAP = 16 };

#define COMBINE(name, type)                                                                        \
  FOR_EACH_PROCESSOR static void name##_combine_rows(const Job* job, int64_t chunk, int64_t first, \
                                                     int64_t end) {                                \
    const name##_inputs in = *(const name##_inputs*)job->inputs;                                   \
    const int64_t columns = job->columns;                                                          \
    type* __restrict sums = (type*)job->output + chunk * (columns + GAP);                          \
    for (int64_t row = first; row < end; row++) {                                                  \
      const type weight = name(in, row, 0), *items = (const type*)job->matrix + row * columns;     \
      for (int64_t i = 0; i < columns; i++) sums[i] += weight * items[i];                          \
    }                                                                                              \
  }                                                                                                \
  HELPER Array name##_combine(name##_inputs in, Array matrix) {                                    \
    const int64_t rows = matrix->rows, columns = matrix->columns,                                  \
                  chunks = chunks_for(rows, columns);                                              \
    OWNED parts = zeros(chunks, columns + GAP, SOURCE_FILE);                                       \
    Job job = {name##_combine_rows, &in, rows, columns, matrix->host, parts->host, chunks, 0};     \
    run_job(&job);                                                                                 \
    type* sums = (type*)parts->host;                                                               \
    for (int64_t chunk = 1; chunk < chunks; chunk++) {                                             \
      for (int64_t i = 0; i < columns; i++) sums[i] += sums[chunk * (columns + GAP) + i];          \
    }                                                                                              \
    return copy_of(sums, columns, 1);                                                              \
  }

#endif
