/* Times and tags. */
#ifndef LF_TIME_H
#define LF_TIME_H

#include <inttypes.h>

#include "lf_type_info.h"

LF_BEGIN_C

typedef int64_t instant_t;
typedef int64_t interval_t;
typedef uint32_t microstep_t;
typedef lfrt_tag tag_t;

#define NSEC(t) ((interval_t)((t) * 1LL))
#define USEC(t) ((interval_t)((t) * 1000LL))
#define MSEC(t) ((interval_t)((t) * 1000000LL))
#define SEC(t) ((interval_t)((t) * 1000000000LL))
#define MINUTE(t) SEC((t) * 60LL)
#define HOUR(t) MINUTE((t) * 60LL)
#define DAY(t) HOUR((t) * 24LL)
#define WEEK(t) DAY((t) * 7LL)
#define NSECS(t) NSEC(t)
#define USECS(t) USEC(t)
#define MSECS(t) MSEC(t)
#define SECS(t) SEC(t)
#define SECOND(t) SEC(t)
#define SECONDS(t) SEC(t)
#define MINUTES(t) MINUTE(t)
#define HOURS(t) HOUR(t)
#define DAYS(t) DAY(t)
#define WEEKS(t) WEEK(t)
#define BILLION SEC(1)

#define NEVER ((interval_t)INT64_MIN)
#define FOREVER ((interval_t)INT64_MAX)
#define NEVER_MICROSTEP 0u
#define FOREVER_MICROSTEP UINT32_MAX
#define NEVER_TAG_INITIALIZER {NEVER, NEVER_MICROSTEP}
#define FOREVER_TAG_INITIALIZER {FOREVER, FOREVER_MICROSTEP}
#define NEVER_TAG ((tag_t)NEVER_TAG_INITIALIZER)
#define FOREVER_TAG ((tag_t)FOREVER_TAG_INITIALIZER)
#define ZERO_TAG ((tag_t){0, 0})

#define PRINTF_TIME "%" PRId64
#define PRINTF_MICROSTEP "%" PRIu32
#define PRINTF_TAG "(" PRINTF_TIME ", " PRINTF_MICROSTEP ")"

/* Code outside reactions may pass these three an environment, which they do not need. */
#define lf_tag(...) lfrt_current_tag(LF_FEDERATE)
#define lf_time_logical(...) (lfrt_current_tag(LF_FEDERATE).time)
#define lf_time_logical_elapsed(...) (lfrt_current_tag(LF_FEDERATE).time - lfrt_start_time(LF_FEDERATE))

instant_t lf_time_start(void);
/* The federate's own first tag, which is later than the start if it joined a run under way. */
tag_t lf_tag_start_effective(void);
instant_t lf_time_physical(void);
interval_t lf_time_physical_elapsed(void);
#define CHECK_TIMEOUT(start, duration) (lf_time_physical() > lf_time_add(start, duration))

/* Sums stop at NEVER and FOREVER. */
instant_t lf_time_add(instant_t time, interval_t interval);
instant_t lf_time_subtract(instant_t time, interval_t interval);
tag_t lf_tag_add(tag_t tag, tag_t delay);
/* -1, 0 or 1. */
int lf_tag_compare(tag_t left, tag_t right);
tag_t lf_tag_min(tag_t left, tag_t right);
tag_t lf_tag_max(tag_t left, tag_t right);
/* As `after delay` would move the tag. A negative delay leaves it alone. */
tag_t lf_delay_tag(tag_t tag, interval_t delay);
/* The same, but a positive delay gives the last tag before that one. */
tag_t lf_delay_strict(tag_t tag, interval_t delay);
tag_t lf_tag_latest_earlier(tag_t tag);

/* Both write at most LF_TIME_BUFFER_LENGTH bytes, and return the length of the text. */
#define LF_TIME_BUFFER_LENGTH 64
size_t lf_readable_time(char* buffer, instant_t time);
size_t lf_comma_separated_time(char* buffer, instant_t time);

/* Reads a whole number and a unit of LF, such as "5" and "ms". Returns 0 for success, -1 for a bad
 * number or a time that is out of range, and -2 for a bad unit. */
int lf_time_parse(const char* number, const char* unit, interval_t* result);

LF_END_C
#endif
