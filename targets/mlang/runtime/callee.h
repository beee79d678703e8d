// ---- The function's side of that ----

extern "C" __attribute__((noreturn)) void lfrt_fail(const char* message);

static void end_run(const char* place, const char* message) {
  char whole[8192];
  snprintf(whole, sizeof whole, "%s: %s", place, message);
  lfrt_fail(whole);
}

template <class T> HELPER T scalar_of(Array array) { return *(const T*)on_host(array); }
template <class T> HELPER Array array_of(T scalar) { return copy_of(&scalar, 1, 1); }

// A call is its arguments, and then its result.
void* MLANG(create)() { return new Array[ARGUMENTS + 1](); }

void MLANG(destroy)(void* call) {
  for (int i = 0; i <= ARGUMENTS; i++) release((Array*)call + i);
  delete[](Array*) call;
}

void MLANG(set)(void* call, int argument, MlangValue value) {
  OWNED array = copy_of(value.items, value.rows, value.columns);
  assign((Array*)call + argument, array);
}

void MLANG(load)(void* call, int argument, const char* path) {
  OWNED array = load_data(path, FUNCTION_PLACE);
  assign((Array*)call + argument, array);
}

static Array call_function(Array* arguments);

bool MLANG(run)(void* call, MlangValue* result) {
  Array* arguments = (Array*)call;
  for (int i = 0; i != ARGUMENTS; i++) {
    if (!arguments[i]) return false;
  }
  OWNED value = call_function(arguments);
  assign(&arguments[ARGUMENTS], value);
  *result = {on_host(value), value->rows, value->columns};
  if (RETURNS_FLOATS)
    warn_unless_finite((const double*)result->items, value->rows * value->columns, FUNCTION_PLACE);
  return true;
}
