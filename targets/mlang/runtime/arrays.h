// ---- Vectors and matrices, which are shared until one is changed ----

// Ints and Floats both take 8 bytes. A vector is one column.
typedef struct Storage {
  int64_t references, rows, columns;
  // The elements, row by row. With a GPU, either may be null, and is copied when it is needed.
  void *host, *device;
} * Array;

// How a fused loop reads an array.
typedef struct {
  const double* items;
  int64_t columns;
} Floats;
typedef struct {
  const int64_t* items;
  int64_t columns;
} Ints;

// These differ between the CPU and a GPU.
static Array new_result(int64_t rows, int64_t columns);
static void* on_host(Array array);
static const void* for_loops(Array array);
static void drop_device_copy(Array array);

static size_t bytes_of(Array array) { return (size_t)array->rows * array->columns * 8; }

static void* allocate(size_t bytes, const char* place) {
  void* memory = malloc(bytes ? bytes : 1);
  if (!memory) fail(place, "There is not enough memory");
  return memory;
}

static Array new_shape(int64_t rows, int64_t columns, const char* place) {
  if (rows < 0 || columns < 0) fail(place, "A size is negative");
  if ((rows + 1.0) * (columns + 1.0) > 1e17) fail(place, "There is not enough memory");
  const struct Storage shape = {1, rows, columns, NULL, NULL};
  return (Array)memcpy(allocate(sizeof shape, place), &shape, sizeof shape);
}

static Array new_on_host(int64_t rows, int64_t columns, const char* place) {
  Array array = new_shape(rows, columns, place);
  array->host = allocate(bytes_of(array), place);
  return array;
}

HELPER Array copy_of(const void* items, int64_t rows, int64_t columns) {
  Array array = new_on_host(rows, columns, SOURCE_FILE);
  if (bytes_of(array)) memcpy(array->host, items, bytes_of(array));
  return array;
}

HELPER Array zeros(int64_t rows, int64_t columns, const char* place) {
  Array array = new_on_host(rows, columns, place);
  memset(array->host, 0, bytes_of(array));
  return array;
}

HELPER Array share(Array array) {
  array->references++;
  return array;
}

static void release(Array* array) {
  if (!*array || --(*array)->references > 0) return;
  drop_device_copy(*array);
  free((*array)->host);
  free(*array);
}

#define OWNED UNUSED __attribute__((cleanup(release))) Array

HELPER void assign(Array* variable, Array value) {
  share(value);
  release(variable);
  *variable = value;
}

HELPER void* writable(Array* variable) {
  if ((*variable)->references > 1) {
    OWNED copy = copy_of(on_host(*variable), (*variable)->rows, (*variable)->columns);
    assign(variable, copy);
  }
  void* items = on_host(*variable);
  drop_device_copy(*variable);
  return items;
}

HELPER void set_row(Array* matrix, int64_t row, Array vector) {
  memcpy((char*)writable(matrix) + row * bytes_of(vector), on_host(vector), bytes_of(vector));
}

HELPER Floats floats(Array array) {
  const Floats view = {(const double*)for_loops(array), array->columns};
  return view;
}

HELPER Ints ints(Array array) {
  const Ints view = {(const int64_t*)for_loops(array), array->columns};
  return view;
}

// Adds `count` terms in LANES running sums, which a vector unit advances at once.
enum { LANES = 8 };
#define SUM_IN_LANES(type, count, term)                        \
  type lanes[LANES] = {0};                                     \
  int64_t done = 0;                                            \
  for (; done + LANES <= (count); done += LANES) {             \
    for (int lane = 0; lane < LANES; lane++) {                 \
      const int64_t i = done + lane;                           \
      lanes[lane] += (term);                                   \
    }                                                          \
  }                                                            \
  type sum = ((lanes[0] + lanes[4]) + (lanes[2] + lanes[6])) + \
             ((lanes[1] + lanes[5]) + (lanes[3] + lanes[7]));  \
  for (int64_t i = done; i < (count); i++) sum += (term)

EVERYWHERE double row_times_floats(Floats matrix, int64_t row, Floats vector) {
  const double* items = matrix.items + row * matrix.columns;
  SUM_IN_LANES(double, matrix.columns, items[i] * vector.items[i]);
  return sum;
}

EVERYWHERE int64_t row_times_ints(Ints matrix, int64_t row, Ints vector) {
  const int64_t* items = matrix.items + row * matrix.columns;
  SUM_IN_LANES(uint64_t, matrix.columns, (uint64_t)items[i] * vector.items[i]);
  return sum;
}

// A fused loop has a struct `NAME_inputs`, and a function `NAME(inputs, row, column)` for one
// element. These macros, whose `type` is double or uint64_t, define what runs it:
//
// FILL:    Array NAME_fill(inputs, rows, columns, cost), an array of the elements. `cost` is the
//          number of values that each reads.
// SUM:     type NAME_sum(inputs, rows), the sum of a vector's elements.
// COMBINE: Array NAME_combine(inputs, matrix), the vector times a matrix. An element is worked out
// as
//          its row is read, so that a gradient takes one pass over the data.
