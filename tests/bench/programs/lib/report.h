/* How C programs report to the benchmark: as `name=number`, anywhere in their output. */
#ifndef REPORT_H
#define REPORT_H

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

static inline void report(const char* name, int64_t value) {
  printf("%s=%" PRId64 "\n", name, value);
  fflush(stdout);
}

/* All processes share this clock, so one can begin an interval and another end it. */
static inline int64_t monotonic_nanos(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

#endif
