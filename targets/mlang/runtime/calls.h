// ---- How a reactor calls the function. Each value is rows of numbers, and a scalar is one of one.
// ----

typedef struct {
  const void* items;
  int64_t rows, columns;
} MlangValue;

extern "C" {
// It keeps the latest value of each argument, on the GPU if there is one.
void* MLANG(create)();
void MLANG(destroy)(void* call);
void MLANG(set)(void* call, int argument, MlangValue value);
// False if it has no value yet. The items last until it gets another.
bool MLANG(get)(void* call, int argument, MlangValue* value);
void MLANG(load)(void* call, int argument, const char* path);
// Does nothing until every argument has a value. The result lasts until the next call.
bool MLANG(run)(void* call, MlangValue* result);
}
