/* Files that play as a port's values, or take them, for <std/...>. A function that gives text gives null,
 * or the reason for failing, valid until the thread's next call. */
#ifndef LF_SOURCES_H
#define LF_SOURCES_H

#include "lf_runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct lfrt_source lfrt_source;

/* The values will be of the type of `output`. `start` is the file's time that plays first. */
const char* lfrt_open_recording(const lfrt_slot* output, const char* file, const char* port,
                                int64_t start, lfrt_source** source);
const char* lfrt_open_csv(const lfrt_slot* output, const char* file, const char* column,
                          int64_t start, int64_t period, lfrt_source** source);
/* Says where the file breaks off, if it is damaged. What it has still plays. */
const char* lfrt_source_damage(const lfrt_source* source);

/* Goes forward to a tag, which counts from the start of the run. `value` gets that tag's value, which
 * lasts until the next call, or null bytes. `delay` gets the time after which to call again, where 0
 * is a microstep, or -1 if no value is left. */
const char* lfrt_advance_source(lfrt_source* source, lfrt_tag tag, lfrt_part* value, int64_t* delay);
void lfrt_close_source(void* source);

/* An input's latest value in the wire format, or as a line of text with its time. Either lasts until
 * the thread's next call. */
const char* lfrt_encode_value(const lfrt_slot* input, lfrt_part* bytes);
const char* lfrt_describe_value(const lfrt_slot* input, const char* label, const char** line);

typedef struct lfrt_sink lfrt_sink;

/* `written` counts the bytes of the file that are this run's. The caller keeps it in its state. */
const char* lfrt_open_sink(const lfrt_slot* input, const char* file, lfrt_sink** sink,
                           uint64_t* written);
/* Writes the header if that is still to do, and then the input's value if `is_present`. */
const char* lfrt_write_row(lfrt_sink* sink, bool is_present, uint64_t* written);
void lfrt_close_sink(void* sink);

#ifdef __cplusplus
}
#endif
#endif
