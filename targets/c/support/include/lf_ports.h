/* Setting ports and scheduling actions. */
#ifndef LF_PORTS_H
#define LF_PORTS_H

#include "lf_time.h"

LF_BEGIN_C

typedef lfrt_token lf_token_t;
typedef lfrt_slot lf_port_base_t;
typedef lfrt_slot lf_action_base_t;

/* What the macros below call. The value is already in the slot. */
void lf_take_value(lfrt_slot* port);
void lf_take_array(lfrt_slot* port, size_t length);
void lf_take_token(lfrt_slot* port, lf_token_t* token);
void lf_take_as_written(lfrt_slot* port);
/* For generated code, after a reaction: gives text from lf_set its length, terminator included. */
void lf_measure_texts(const lfrt_instance* instance, uint32_t member);
/* Likewise: checks the enums and shapes that it has set, and makes large values read-only. */
void lf_finish_outputs(const lfrt_instance* instance, uint32_t member);
/* Before a reaction that may write again to what ports have sent: copies what others still keep. */
void lf_unshare_outputs(const lfrt_instance* instance, uint32_t member);

/* A slot's `lfrt_hint`. The first two say, once it has been set, that there is nothing to take. */
enum { LF_PLAIN = 1, LF_PLAIN_IN_LIST, LF_MUTABLE_COPY };
void lf_publish_slowly(lfrt_slot* port, void (*take)(lfrt_slot*));

static inline void lf_publish(void* port, void (*take)(lfrt_slot*)) {
  lfrt_slot* slot = (lfrt_slot*)port;
  if (__builtin_expect(slot->lfrt_hint == LF_PLAIN, 1)) {
    slot->is_present = true;
  } else if (slot->lfrt_hint == LF_PLAIN_IN_LIST) {
    lfrt_set_present(slot);
  } else {
    lf_publish_slowly(slot, take);
  }
}

/* A port of type `T*` or `T[]` takes the pointer over, and frees it after its last reader. A `string`
 * port copies its text. */
#define lf_set(port, ...)                                                                          \
  do {                                                                                             \
    __typeof__(port) lf_port = (port);                                                             \
    lf_port->value = __VA_ARGS__;                                                                  \
    lf_publish(lf_port, lf_take_value);                                                            \
  } while (0)

/* Takes over an array from malloc. */
#define lf_set_array(port, array, count)                                                           \
  do {                                                                                             \
    __typeof__(port) lf_port = (port);                                                             \
    lf_port->value = (__typeof__(lf_port->value))(array);                                          \
    lf_take_array((lfrt_slot*)lf_port, (count));                                                   \
  } while (0)

/* Shares the value of an input or an action, or one from lf_new_token. */
#define lf_set_token(port, token) lf_take_token((lfrt_slot*)(port), (token))

/* Sends what was written to `port->value`. */
#define lf_set_present(port) lf_publish((port), lf_take_as_written)

/* What frees and what copies the values that are sent from here, in place of free and memcpy. */
void lf_set_destructor(void* port_or_action, void (*destructor)(void* value));
void lf_set_copy_constructor(void* port_or_action, void* (*copy_constructor)(void* value));

/* Takes `value` over. The token must then be given to a port or an action. */
lf_token_t* lf_new_token(void* port_or_action, void* value, size_t length);
/* A copy of an input's value, which lasts until the reaction ends or as long as it is passed on.
 * Null if the input has no token. */
lf_token_t* lf_writable_copy(void* port);

/* It does not compile for anything but a port or an action, such as a whole multiport. */
#define LF_SLOT_OF(port) ((void)sizeof((port)->lfrt_owner), (const lfrt_slot*)(port))

/* These concern the latest value of an input or a physical action with `@keep`, which stays in
 * `value` after its tag: whether there is one, how many were skipped just before it, and how long
 * ago it was sent. The age is FOREVER before the first. */
#define lf_has_latest(port) lfrt_has_latest(LF_SLOT_OF(port))
#define lf_skipped(port) lfrt_skipped(LF_SLOT_OF(port))
#define lf_age(port) lfrt_age(LF_SLOT_OF(port))

/* Positive if the event was scheduled, 0 if it was dropped, and -1 for an error. */
typedef int trigger_handle_t;
trigger_handle_t lf_schedule_int(void* action, interval_t delay, int value);
trigger_handle_t lf_schedule_token(void* action, interval_t delay, lf_token_t* token);
trigger_handle_t lf_schedule_copy(void* action, interval_t delay, const void* value, size_t length);
/* Takes `value` over. */
trigger_handle_t lf_schedule_value(void* action, interval_t delay, void* value, int length);

/* Warns, and returns 0. */
__attribute__((cold)) interval_t lf_replace_negative_delay(interval_t delay);

static inline trigger_handle_t lf_schedule(void* action, interval_t delay) {
  delay = delay < 0 ? lf_replace_negative_delay(delay) : delay;
  return lfrt_schedule((const lfrt_slot*)action, delay, NULL, 0, NULL);
}

typedef struct lf_multiport_iterator_t {
  lfrt_slot* const* channels;
  /* If it is null, each channel is looked at. */
  const lfrt_channels* present;
  int width;
  int next;
} lf_multiport_iterator_t;

#define lf_multiport_iterator(port)                                                                \
  ((lf_multiport_iterator_t){(lfrt_slot* const*)self->_lf_##port, self->_lf_0_present_##port,      \
                             self->_lf_##port##_width, 0})

/* The next channel that is present, or -1. */
static inline int lf_multiport_next(lf_multiport_iterator_t* iterator) {
  if (iterator->present) {
    int channel = (int)lfrt_next_channel(iterator->present, (size_t)iterator->next);
    iterator->next = channel < 0 ? iterator->width : channel + 1;
    return channel;
  }
  while (iterator->next < iterator->width) {
    if (iterator->channels[iterator->next++]->is_present) {
      return iterator->next - 1;
    }
  }
  return -1;
}

LF_END_C
#endif
