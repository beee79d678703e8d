/* With LD_PRELOAD, sets the calendar of one process wrong by $CALENDAR_SHIFT seconds. Without that
 * variable, the calendar starts in 1970 when the host boots, as on a board with no battery. */
#define _GNU_SOURCE
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec* time) {
  const char* shift = getenv("CALENDAR_SHIFT");
  if (clock == CLOCK_REALTIME && !shift) clock = CLOCK_MONOTONIC;
  int status = (int)syscall(SYS_clock_gettime, clock, time);
  if (clock == CLOCK_REALTIME) time->tv_sec += atol(shift);
  return status;
}
