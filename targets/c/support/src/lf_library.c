/* What a module needs only as a library, where it shares a process. The linker then sends the calls
 * that compile/library.rs lists here. Elsewhere nothing calls this file. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>

#include "lf_runtime.h"

/* Modules in C++ have this file too, and nothing else of the C API. */
extern __attribute__((visibility("hidden"))) lfrt_module lf_this_module;
#define LF_FEDERATE (lf_this_module.federate)

static void* allocate(size_t size) {
  void* memory = malloc(size);
  if (!memory) {
    lfrt_fail(LF_FEDERATE, "there is no memory to start a thread");
  }
  return memory;
}

/* ---- Threads ----
 * Each keeps its run, and so its own code, from being freed. */

__attribute__((weak)) int __real_pthread_create(pthread_t*, const pthread_attr_t*, void* (*)(void*),
                                                void*);

typedef struct {
  const lfrt_federate* federate;
  void* (*body)(void*);
  void* argument;
} start_t;

static void* run_thread(void* given) {
  start_t start = *(start_t*)given;
  free(given);
  lfrt_release_at_thread_exit(start.federate);
  return start.body(start.argument);
}

int __wrap_pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*body)(void*),
                          void* argument) {
  start_t* start = allocate(sizeof *start);
  *start = (start_t){LF_FEDERATE, body, argument};
  lfrt_retain(start->federate);
  int error = __real_pthread_create(thread, attributes, run_thread, start);
  if (error) {
    /* The caller's own thread holds the run too. */
    lfrt_release(start->federate);
    free(start);
  }
  return error;
}

/* The C library starts these with no call that the linker sees. */
__attribute__((weak)) int __real_thrd_create(thrd_t*, thrd_start_t, void*);

typedef struct {
  const lfrt_federate* federate;
  thrd_start_t body;
  void* argument;
} c11_start_t;

static int run_c11_thread(void* given) {
  c11_start_t start = *(c11_start_t*)given;
  free(given);
  lfrt_release_at_thread_exit(start.federate);
  return start.body(start.argument);
}

int __wrap_thrd_create(thrd_t* thread, thrd_start_t body, void* argument) {
  c11_start_t* start = allocate(sizeof *start);
  *start = (c11_start_t){LF_FEDERATE, body, argument};
  lfrt_retain(start->federate);
  int result = __real_thrd_create(thread, run_c11_thread, start);
  if (result != thrd_success) {
    lfrt_release(start->federate);
    free(start);
  }
  return result;
}

/* libstdc++ starts a std::thread from a `std::thread::_State`, which has these virtual functions. */
typedef struct state_t {
  const struct state_functions_t {
    void (*destroy)(struct state_t*);
    void (*destroy_and_free)(struct state_t*);
    void (*run)(struct state_t*);
  }* functions;
} state_t;

typedef struct {
  state_t base, *inner;
  /* Null once its thread holds the run. */
  const lfrt_federate* federate;
} holding_state_t;

static void run_state(state_t* base) {
  holding_state_t* state = (holding_state_t*)base;
  lfrt_release_at_thread_exit(state->federate);
  state->federate = NULL;
  state->inner->functions->run(state->inner);
}

static void free_state(state_t* base) {
  holding_state_t* state = (holding_state_t*)base;
  state->inner->functions->destroy_and_free(state->inner);
  if (state->federate) {
    lfrt_release(state->federate);
  }
  free(state);
}

#define START_THREAD(prefix)                                                                       \
  prefix##_ZNSt6thread15_M_start_threadESt10unique_ptrINS_6_StateESt14default_deleteIS1_EEPFvvE

__attribute__((weak)) void START_THREAD(__real_)(void*, state_t**, void (*)(void));

void START_THREAD(__wrap_)(void* thread, state_t** owner, void (*dependency)(void)) {
  static const struct state_functions_t functions = {NULL, free_state, run_state};
  holding_state_t* state = allocate(sizeof *state);
  *state = (holding_state_t){{&functions}, *owner, LF_FEDERATE};
  lfrt_retain(state->federate);
  *owner = &state->base;
  START_THREAD(__real_)(thread, owner, dependency);
}

/* ---- The state of the C library ----
 * A federate has it to itself, and so gets the results that it would in a process of its own. */

static pthread_mutex_t random_lock = PTHREAD_MUTEX_INITIALIZER;
static struct random_data random_data;

/* Returns the array that holds the state. */
static char* lock_random(void) {
  pthread_mutex_lock(&random_lock);
  if (!random_data.state) {
    /* The size that gives the numbers of rand(). */
    static int32_t first[32];
    initstate_r(1, (char*)first, sizeof first, &random_data);
  }
  return (char*)(random_data.state - 1);
}

void __wrap_srandom(unsigned value) {
  lock_random();
  srandom_r(value, &random_data);
  pthread_mutex_unlock(&random_lock);
}

char* __wrap_initstate(unsigned value, char* state, size_t size) {
  char* old = lock_random();
  int error = initstate_r(value, state, size, &random_data);
  pthread_mutex_unlock(&random_lock);
  return error ? NULL : old;
}

char* __wrap_setstate(char* state) {
  char* old = lock_random();
  int error = setstate_r(state, &random_data);
  pthread_mutex_unlock(&random_lock);
  return error ? NULL : old;
}

long __wrap_random(void) {
  int32_t result;
  lock_random();
  random_r(&random_data, &result);
  pthread_mutex_unlock(&random_lock);
  return result;
}

void __wrap_srand(unsigned value) { __wrap_srandom(value); }

int __wrap_rand(void) { return (int)__wrap_random(); }

static struct drand48_data rand48_data;

void __wrap_srand48(long value) { srand48_r(value, &rand48_data); }

unsigned short* __wrap_seed48(unsigned short value[3]) {
  seed48_r(value, &rand48_data);
  return rand48_data.__old_x;
}

void __wrap_lcong48(unsigned short values[7]) { lcong48_r(values, &rand48_data); }

#define RAND48(type, name, with_state)                                                             \
  type __wrap_##name(void) {                                                                       \
    type result;                                                                                   \
    name##_r(&rand48_data, &result);                                                               \
    return result;                                                                                 \
  }                                                                                                \
  type __wrap_##with_state(unsigned short state[3]) {                                              \
    type result;                                                                                   \
    with_state##_r(state, &rand48_data, &result);                                                  \
    return result;                                                                                 \
  }
RAND48(double, drand48, erand48)
RAND48(long, lrand48, nrand48)
RAND48(long, mrand48, jrand48)

char* __wrap_strtok(char* text, const char* separators) {
  static char* rest = "";
  return strtok_r(text, separators, &rest);
}
