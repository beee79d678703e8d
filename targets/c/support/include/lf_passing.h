/* For the standard library's reactors, which handle a value of any portable type as its message. */
#pragma once

#include "lf_playing.h"

/* Of an input's latest value. They last until the thread's next call. */
static inline lfrt_part lf_bytes_of(const void* input) {
  lfrt_part bytes;
  lf_check_source(lfrt_encode_value((const lfrt_slot*)input, &bytes));
  return bytes;
}

static inline void lf_send_bytes(void* output, lfrt_part bytes) {
  lfrt_slot* slot = (lfrt_slot*)output;
  lf_check_source(slot->lfrt_type->decode(slot, LFRT_PORTABLE, &bytes, 1));
  lfrt_set_present(slot);
}

static inline void lf_pass(const void* input, void* output) {
  lf_send_bytes(output, lf_bytes_of(input));
}
