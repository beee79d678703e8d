/* Prints the nanoseconds that it takes to set an input, advance by a period and read an output. */
#include <stdio.h>
#include <time.h>

#include "Spring.h"

int main(void) {
  const int64_t steps = 2000000;
  Spring* spring = Spring_create(NULL);
  struct timespec start, end;
  double y = 0;
  clock_gettime(CLOCK_MONOTONIC, &start);
  for (int64_t step = 0; step < steps; step++) {
    if (!Spring_set_u(spring, -y) || !Spring_advance_to(spring, step * 1000000) || !Spring_get_y(spring, &y)) {
      return 1;
    }
  }
  clock_gettime(CLOCK_MONOTONIC, &end);
  Spring_destroy(spring);
  printf("%f\n", ((end.tv_sec - start.tv_sec) * 1e9 + (end.tv_nsec - start.tv_nsec)) / steps);
}
