#include "lf_time.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

instant_t lf_time_start(void) { return lfrt_start_time(LF_FEDERATE); }

tag_t lf_tag_start_effective(void) { return lfrt_first_tag(LF_FEDERATE); }

instant_t lf_time_physical(void) { return lfrt_physical_time(LF_FEDERATE); }

interval_t lf_time_physical_elapsed(void) { return lfrt_physical_time(LF_FEDERATE) - lfrt_start_time(LF_FEDERATE); }

instant_t lf_time_add(instant_t time, interval_t interval) {
  if (time == NEVER || interval == NEVER) {
    return NEVER;
  }
  if (time == FOREVER || interval == FOREVER) {
    return FOREVER;
  }
  instant_t sum;
  if (__builtin_add_overflow(time, interval, &sum)) {
    return interval < 0 ? NEVER : FOREVER;
  }
  return sum;
}

instant_t lf_time_subtract(instant_t time, interval_t interval) {
  return lf_time_add(time, interval == NEVER ? FOREVER : interval == FOREVER ? NEVER : -interval);
}

tag_t lf_tag_add(tag_t tag, tag_t delay) {
  tag_t sum = {lf_time_add(tag.time, delay.time), delay.time > 0 ? 0 : tag.microstep};
  if (sum.time == NEVER) {
    return NEVER_TAG;
  }
  bool overflows = __builtin_add_overflow(sum.microstep, delay.microstep, &sum.microstep);
  return overflows || sum.time == FOREVER ? FOREVER_TAG : sum;
}

int lf_tag_compare(tag_t left, tag_t right) {
  if (left.time != right.time) {
    return left.time < right.time ? -1 : 1;
  }
  return (left.microstep > right.microstep) - (left.microstep < right.microstep);
}

tag_t lf_tag_min(tag_t left, tag_t right) { return lf_tag_compare(left, right) < 0 ? left : right; }

tag_t lf_tag_max(tag_t left, tag_t right) { return lf_tag_compare(left, right) < 0 ? right : left; }

tag_t lf_delay_tag(tag_t tag, interval_t delay) {
  return delay < 0 ? tag : lf_tag_add(tag, (tag_t){delay, delay == 0});
}

tag_t lf_delay_strict(tag_t tag, interval_t delay) {
  tag_t delayed = lf_delay_tag(tag, delay);
  return delay > 0 ? lf_tag_latest_earlier(delayed) : delayed;
}

tag_t lf_tag_latest_earlier(tag_t tag) {
  if (tag.time == NEVER || tag.time == FOREVER) {
    return tag;
  }
  return (tag_t){tag.time - (tag.microstep == 0), tag.microstep - 1};
}

size_t lf_comma_separated_time(char* buffer, instant_t time) {
  int64_t last_group = time % 1000;
  if (last_group == time) {
    return sprintf(buffer, "%" PRId64, time);
  }
  size_t length = lf_comma_separated_time(buffer, time / 1000);
  return length + sprintf(buffer + length, ",%03d", (int)imaxabs(last_group));
}

size_t lf_readable_time(char* buffer, instant_t time) {
  static const struct {
    interval_t length;
    const char* name;
  } units[] = {{WEEK(1), "weeks"}, {DAY(1), "d"},   {HOUR(1), "h"},  {MINUTE(1), "min"},
               {SEC(1), "s"},      {MSEC(1), "ms"}, {USEC(1), "us"}, {NSEC(1), "ns"}};
  if (time <= 0) {
    return sprintf(buffer, "0");
  }
  char* end = buffer;
  for (size_t i = 0; time > 0; i++) {
    interval_t unit = units[i].length;
    /* The fraction of a second is one number, in the largest unit that holds it. */
    if (time >= unit && (unit >= SEC(1) || time % unit == 0)) {
      end += sprintf(end, "%s", end == buffer ? "" : ", ");
      end += lf_comma_separated_time(end, time / unit);
      end += sprintf(end, " %s", units[i].name);
      time %= unit;
    }
  }
  return end - buffer;
}

/* 0 if there is no such unit. */
static interval_t unit_length(const char* unit) {
  static const struct {
    interval_t length;
    const char* names[6];
  } units[] = {{NSEC(1), {"ns", "nsec", "nsecs"}},
               {USEC(1), {"us", "usec", "usecs"}},
               {MSEC(1), {"ms", "msec", "msecs"}},
               {SEC(1), {"s", "sec", "secs", "second", "seconds"}},
               {MINUTE(1), {"min", "mins", "minute", "minutes"}},
               {HOUR(1), {"h", "hour", "hours"}},
               {DAY(1), {"d", "day", "days"}},
               {WEEK(1), {"wk", "week", "weeks"}}};
  for (size_t i = 0; i < sizeof units / sizeof *units; i++) {
    for (const char* const* name = units[i].names; *name; name++) {
      if (strcmp(unit, *name) == 0) {
        return units[i].length;
      }
    }
  }
  return 0;
}

int lf_time_parse(const char* number, const char* unit, interval_t* result) {
  char* end;
  errno = 0;
  intmax_t count = strtoimax(number, &end, 10);
  interval_t length = unit_length(unit), time;
  if (end == number || *end || errno || __builtin_mul_overflow(count, length, &time)) {
    return -1;
  }
  if (length == 0) {
    return -2;
  }
  *result = time;
  return 0;
}
