// ---- The function's side of that ----

struct lfrt_federate;
extern "C" __attribute__((noreturn)) void lfrt_fail(const struct lfrt_federate* federate, const char* message);
extern "C" void* lfgpu_stream(void);

static void end_run(const char* place, const char* message) {
  char whole[8192];
  snprintf(whole, sizeof whole, "%s: %s", place, message);
  lfrt_fail(NULL, whole);
}

template <class T> HELPER T scalar_of(Array array) { return *(const T*)on_host(array); }
template <class T> HELPER Array array_of(T scalar) { return copy_of(&scalar, 1, 1); }

namespace {
struct Call {
#ifdef HAS_KERNELS
  Queue queue = {(cudaStream_t)lfgpu_stream(), NULL, NULL};
#endif
  // The arguments, and then the result.
  Array values[ARGUMENTS + 1] = {};
};
}  // namespace

// Gives the call's values, and sends the thread's work to its reactor's stream.
static Array* enter(void* call) {
#ifdef HAS_KERNELS
  queue = &((Call*)call)->queue;
#endif
  return ((Call*)call)->values;
}

void* MLANG(create)() { return new Call(); }

void MLANG(destroy)(void* call) {
  for (int i = 0; i <= ARGUMENTS; i++) release(enter(call) + i);
#ifdef HAS_KERNELS
  if (queue->cublas) queue->close_cublas(queue->cublas);
#endif
  delete (Call*)call;
}

void MLANG(set)(void* call, int argument, MlangValue value) {
  OWNED array = copy_of(value.items, value.rows, value.columns);
  assign(enter(call) + argument, array);
}

bool MLANG(get)(void* call, int argument, MlangValue* value) {
  Array array = enter(call)[argument];
  if (array) *value = {on_host(array), array->rows, array->columns};
  return array != NULL;
}

void MLANG(load)(void* call, int argument, const char* path) {
  OWNED array = load_data(path, FUNCTION_PLACE);
  assign(enter(call) + argument, array);
}

static Array call_function(Array* arguments);

bool MLANG(run)(void* call, MlangValue* result) {
  Array* arguments = enter(call);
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
