/* What the standard library's sources share. */
#pragma once

#include "lf_api.h"
#include "lf_sources.h"

static inline void lf_check_source(const char* error) {
  if (error) {
    lfrt_fail(LF_FEDERATE, error);
  }
}

static inline void lf_adopt_source(lfrt_source* source) {
  lfrt_on_destroy(LF_FEDERATE, lfrt_close_source, source);
  const char* damage = lfrt_source_damage(source);
  if (damage) {
    lf_print_error("%s", damage);
    lfrt_mark_failed(LF_FEDERATE);
  }
}

/* Sends the value at a tag of the file, and moves that tag on to where `next` is due. The action
 * may come later than that, if a mode has held it up. Returns whether values are left. */
static inline bool lf_play_source(lfrt_source* source, lfrt_slot* out, lfrt_slot* next,
                                  int64_t* time, uint32_t* microstep) {
  lfrt_tag tag = {*time, *microstep};
  if (!next->is_present) {
    tag = lfrt_current_tag(LF_FEDERATE);
    tag.time -= lfrt_start_time(LF_FEDERATE);
  }
  lfrt_part value;
  interval_t delay;
  lf_check_source(lfrt_advance_source(source, tag, &value, &delay));
  if (value.bytes) {
    lf_check_source(out->lfrt_type->decode(out, LFRT_PORTABLE, &value, 1));
    lfrt_set_present(out);
  }
  if (delay < 0) {
    return false;
  }
  *time = tag.time + delay;
  *microstep = delay == 0 ? tag.microstep + 1 : 0;
  lf_schedule(next, delay);
  return true;
}
