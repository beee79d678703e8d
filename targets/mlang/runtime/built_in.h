// ---- The built-in functions ----

static bool is_finite(const double* items, int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    if (!isfinite(items[i])) return false;
  }
  return true;
}

HELPER void warn_unless_finite(const double* items, int64_t count, const char* place) {
  if (!is_finite(items, count))
    WARN_ONCE(place, "This value is not finite; if training diverged, lower the rate");
}

HELPER void print_int(int64_t value) { printf("%" PRId64 "\n", value); }

HELPER void print_float(double value, const char* place) {
  puts(lfrt_format_double(value));
  warn_unless_finite(&value, 1, place);
}

static void write_list(const void* items, int64_t first, int64_t count, bool has_floats) {
  putchar('[');
  for (int64_t i = first; i < first + count; i++) {
    if (i > first) fputs(", ", stdout);
    if (has_floats) fputs(lfrt_format_double(((const double*)items)[i]), stdout);
    else printf("%" PRId64, ((const int64_t*)items)[i]);
  }
  putchar(']');
}

HELPER void print_array(Array array, int dimensions, bool has_floats, const char* place) {
  const void* items = on_host(array);
  if (dimensions == 1) {
    write_list(items, 0, array->rows, has_floats);
  } else {
    putchar('[');
    for (int64_t row = 0; row < array->rows; row++) {
      if (row > 0) fputs(", ", stdout);
      write_list(items, row * array->columns, array->columns, has_floats);
    }
    putchar(']');
  }
  putchar('\n');
  if (has_floats) warn_unless_finite((const double*)items, array->rows * array->columns, place);
}

static Array load(const char* (*read)(const char*, lfrt_numbers*), const char* path,
                  const char* place) {
  lfrt_numbers numbers;
  const char* failure = read(path, &numbers);
  if (failure) fail(place, "%s", failure);
  if (numbers.warning) warn(place, numbers.warning);
  Array data = copy_of(numbers.values, numbers.rows, numbers.columns);
  lfrt_free_numbers(&numbers);
  return data;
}

HELPER Array load_data(const char* path, const char* place) {
  return load(lfrt_read_csv, path, place);
}

HELPER Array load_labels(const char* path, const char* place) {
  return load(lfrt_read_csv_column, path, place);
}

typedef struct {
  Floats data, labels, weights;
} residual_inputs, squared_residual_inputs;

EVERYWHERE double residual(residual_inputs in, int64_t row, UNUSED int64_t column) {
  return row_times_floats(in.data, row, in.weights) - in.labels.items[row];
}
COMBINE(residual, double)

EVERYWHERE double squared_residual(residual_inputs in, int64_t row, int64_t column) {
  const double error = residual(in, row, column);
  return error * error;
}
SUM(squared_residual, double)

typedef struct {
  Floats weights, gradient;
  double step;
} descent_inputs;

EVERYWHERE double descent(descent_inputs in, int64_t row, UNUSED int64_t column) {
  return in.weights.items[row] - in.step * in.gradient.items[row];
}
FILL(descent, double)

HELPER Array train(Array data, Array labels, double rate, int64_t epochs, const char* place) {
  check_shapes(data->rows == labels->rows, data->rows, data->columns, labels->rows, NO_COLUMNS,
               place);
  if (data->rows == 0) fail(place, "There are no samples to train on");
  OWNED weights = zeros(data->columns, 1, place);
  residual_inputs model = {floats(data), floats(labels), floats(weights)};
  const double first_error = squared_residual_sum(model, data->rows);
  for (int64_t epoch = 0; epoch < epochs; epoch++) {
    OWNED gradient = residual_combine(model, data);
    const descent_inputs in = {model.weights, floats(gradient), rate * (1.0 / data->rows)};
    OWNED next = descent_fill(in, data->columns, 1, 1);
    assign(&weights, next);
    model.weights = floats(weights);
  }
  if (!is_finite((const double*)on_host(weights), weights->rows)) {
    fail(place, "Training diverged: the weights are not finite; lower the rate");
  }
  // With a rate that converges, no epoch adds to the error.
  if (!(squared_residual_sum(model, data->rows) <= first_error * 1.000001)) {
    WARN_ONCE(place, "Training is diverging: the error has grown; lower the rate");
  }
  return share(weights);
}
