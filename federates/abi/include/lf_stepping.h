/* How the library of a reactor, or an FMU, calls the runtime that it carries. They are built
 * together, so this has no version. Values are in the wire format, and times count from the start.
 * A function that returns false has left the reason in `error`. */
#ifndef LF_STEPPING_H
#define LF_STEPPING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct lfrt_stepped lfrt_stepped;

typedef struct lfrt_stepping {
  /* For the program in this output folder. It never returns null. */
  lfrt_stepped* (*open)(const char* directory);
  /* These two set a parameter, before the start: by `name=value`, or by its position and bytes. */
  bool (*assign)(lfrt_stepped* reactor, const char* assignment);
  bool (*give)(lfrt_stepped* reactor, uint32_t parameter, const void* bytes, size_t size);
  /* Creates its reactors. */
  bool (*start)(lfrt_stepped* reactor);
  bool (*set)(lfrt_stepped* reactor, size_t input, const void* bytes, size_t size);
  /* Runs all tags up to and at `until`. The inputs that were set are present at `arrival`. */
  bool (*advance)(lfrt_stepped* reactor, int64_t arrival, int64_t until);
  /* Null if the output has had no value. The bytes last until the next advance. */
  const uint8_t* (*get)(const lfrt_stepped* reactor, size_t output, size_t* size, bool* is_new);
  int64_t (*next_event)(const lfrt_stepped* reactor);
  /* The time at which it has ended, or -1. */
  int64_t (*end)(const lfrt_stepped* reactor);
  bool (*stop)(lfrt_stepped* reactor);
  /* Null unless the latest call that can fail has. */
  const char* (*error)(const lfrt_stepped* reactor);
  void (*close)(lfrt_stepped* reactor);
} lfrt_stepping;

/* The library looks this up in the runtime that it has loaded. */
const lfrt_stepping* lfrt_get_stepping(void);

#endif
