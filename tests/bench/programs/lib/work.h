/* Arithmetic whose time grows with `steps`, and that no compiler can shorten. */
#ifndef WORK_H
#define WORK_H

#include <stdint.h>

static inline uint64_t work(uint64_t value, int steps) {
  while (steps-- > 0) value = (value ^ value >> 29) * 31 + 1;
  return value;
}

#endif
