// ---- Failures, and arithmetic on Ints ----

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if defined __CUDACC__ || defined LF_KERNELS_ON_CPU
#define HAS_KERNELS
#include <cuda_runtime.h>
#endif

// A program uses only some of these functions and of its own variables.
#define UNUSED __attribute__((unused))
#define HELPER static UNUSED
#ifdef __CUDACC__
#define EVERYWHERE HELPER __host__ __device__ __forceinline__
#else
#define EVERYWHERE HELPER inline __attribute__((always_inline))
#endif

// A place in the source.
#define AT(line, column) SOURCE_FILE ":" #line ":" #column

__attribute__((noreturn)) static void end_run(const char* place, const char* message);

__attribute__((noreturn, format(printf, 2, 3))) static void fail(const char* place,
                                                                 const char* format, ...) {
  char message[4096];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  end_run(place, message);
}

HELPER void warn(const char* place, const char* message) {
  fflush(stdout);
  fprintf(stderr, "%s: warning: %s\n", place, message);
}

#define WARN_ONCE(place, message)                                                        \
  do {                                                                                   \
    static bool has_warned;                                                              \
    if (!__atomic_exchange_n(&has_warned, true, __ATOMIC_RELAXED)) warn(place, message); \
  } while (false)

enum { DEEPEST_CALL = 10000, STACK_RESERVE = 256 << 10 };
static __thread int call_depth;
static __thread uintptr_t stack_end;

HELPER int enter_call(const char* place) {
  pthread_attr_t attributes;
  if (!stack_end && pthread_getattr_np(pthread_self(), &attributes) == 0) {
    void* lowest;
    size_t size;
    pthread_attr_getstack(&attributes, &lowest, &size);
    pthread_attr_destroy(&attributes);
    stack_end = (uintptr_t)lowest + STACK_RESERVE;
  }
  if (call_depth >= DEEPEST_CALL || (uintptr_t)&attributes < stack_end)
    fail(place, "Calls are nested too deeply");
  return call_depth++;
}

HELPER void leave_call(const int* depth) { call_depth = *depth; }

#define COUNT_CALL(place) \
  UNUSED __attribute__((cleanup(leave_call))) const int depth = enter_call(place)

EVERYWHERE int64_t add(int64_t left, int64_t right) { return (uint64_t)left + (uint64_t)right; }
EVERYWHERE int64_t subtract(int64_t left, int64_t right) {
  return (uint64_t)left - (uint64_t)right;
}
EVERYWHERE int64_t times(int64_t left, int64_t right) { return (uint64_t)left * (uint64_t)right; }
// The least Int divided by -1 would trap.
EVERYWHERE int64_t quotient(int64_t left, int64_t right) {
  return right == -1 ? subtract(0, left) : left / right;
}
EVERYWHERE int64_t rest(int64_t left, int64_t right) { return right == -1 ? 0 : left % right; }

HELPER void check_divisor(int64_t divisor, const char* place) {
  if (divisor == 0) fail(place, "Division by zero");
}

HELPER void check_index(int64_t index, int64_t size, const char* place) {
  if ((uint64_t)index < (uint64_t)size) return;
  fail(place, "Index out of range: %" PRId64 ", where the size is %" PRId64, index, size);
}

// A vector has NO_COLUMNS.
enum { NO_COLUMNS = -1 };

HELPER void check_shapes(bool agree, int64_t rows, int64_t columns, int64_t other_rows,
                         int64_t other_columns, const char* place) {
  if (agree) return;
  char first[24] = "", second[24] = "";
  if (columns != NO_COLUMNS) snprintf(first, sizeof first, "x%" PRId64, columns);
  if (other_columns != NO_COLUMNS) snprintf(second, sizeof second, "x%" PRId64, other_columns);
  fail(place, "Shape mismatch: %" PRId64 "%s and %" PRId64 "%s", rows, first, other_rows, second);
}
