/* The functions of FMI for Co-Simulation, over a reactor. `model.h` has its variables.
 *
 * A port or a parameter is a row of leaves, whose bytes end to end are its value in the wire format.
 * Each leaf but a tensor's shape is a variable, whose reference is its position plus one. */
#include <float.h>
#include <math.h>
#include <stdarg.h>

#include "carrier.h"

typedef enum {
  LF_FLOAT32, LF_FLOAT64, LF_INT8, LF_UINT8, LF_INT16, LF_UINT16, LF_INT32, LF_UINT32, LF_INT64,
  LF_UINT64, LF_BOOLEAN, LF_STRING, LF_BINARY, LF_TIME, LF_ENUMERATION, LF_SHAPE
} lf_kind;
typedef enum { LF_INPUT, LF_OUTPUT, LF_PARAMETER } lf_role;

typedef struct {
  const char* name;
  lf_kind kind;
  /* Of items, and of an enumeration's variants. */
  size_t count, variants;
  size_t owner;
  const char* start;
  size_t start_size;
} lf_leaf;

typedef struct {
  lf_role role;
  /* Among the reactor's inputs, outputs or parameters. */
  uint32_t position;
  size_t first_leaf, end_leaf;
} lf_owner;

#include "model.h"

enum { LF_OK = 0, LF_DISCARD = 2, LF_ERROR = 3 };
static const size_t lf_sizes[] = {4, 8, 1, 1, 2, 2, 4, 4, 8, 8, 1, 0, 0, 8, 4, 8};

typedef struct {
  void (*log)(void*, const char*, int, const char*, const char*, ...);
  void *allocate, *release, *step_finished, *environment;
} lf_callbacks;

typedef struct {
  char* name;
  void* environment;
  void (*log)(void*, int, const char*, const char*);
  lf_callbacks callbacks;
  lfrt_stepped* reactor;
  bool has_started;
  double start, time;
  lf_message whole;
  /* A NUL follows the bytes of each. */
  lf_message leaves[LF_LEAVES + 1];
  bool is_set[LF_OWNERS + 1];
} lf_fmu;

__attribute__((format(printf, 2, 3))) static int lf_fail(lf_fmu* self, const char* format, ...) {
  char message[4096];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  if (self && self->log) {
    self->log(self->environment, LF_ERROR, "logStatusError", message);
  } else if (self && self->callbacks.log) {
    self->callbacks.log(self->environment, self->name, LF_ERROR, "logStatusError", "%s", message);
  }
  return LF_ERROR;
}

static int lf_check(lf_fmu* self, bool has_succeeded) {
  return has_succeeded ? LF_OK : lf_fail(self, "%s", lf_api->error(self->reactor));
}

/* `head` is null, or the count that goes before the bytes. */
static bool lf_keep(lf_message* leaf, const uint64_t* head, const void* bytes, size_t size) {
  lf_clear(leaf);
  lf_append(leaf, head, head ? sizeof *head : 0);
  lf_append(leaf, bytes, size);
  lf_append(leaf, "", 1);
  leaf->size -= !leaf->is_short;
  return !leaf->is_short;
}

static int lf_reset(lf_fmu* self) {
  if (self->reactor) {
    lf_api->close(self->reactor);
  }
  self->has_started = false;
  self->start = self->time = 0;
  memset(self->is_set, 0, sizeof self->is_set);
  if (!(self->reactor = lf_open())) {
    return lf_fail(self, "%s", lf_load_error);
  }
  for (size_t at = 0; at != LF_LEAVES; at++) {
    if (!lf_keep(&self->leaves[at], NULL, lf_leaves[at].start, lf_leaves[at].start_size)) {
      return lf_fail(self, "there is no memory");
    }
  }
  return LF_OK;
}

static void lf_free(lf_fmu* self) {
  if (!self) {
    return;
  }
  if (self->reactor) {
    lf_api->close(self->reactor);
  }
  for (size_t at = 0; at != LF_LEAVES; at++) {
    free(self->leaves[at].bytes);
  }
  free(self->whole.bytes);
  free(self->name);
  free(self);
}

/* `self` is new, and has its callbacks. */
static lf_fmu* lf_finish(lf_fmu* self, const char* name, const char* token) {
  self->name = strdup(name ? name : "");
  bool is_ours = token && !strcmp(token, LF_TOKEN);
  if ((is_ours ? lf_reset(self) : lf_fail(self, "the description is that of another FMU")) != LF_OK) {
    lf_free(self);
    return NULL;
  }
  return self;
}

/* Gives the reactor those of this role that were set. */
static int lf_pass_on(lf_fmu* self, lf_role role) {
  for (size_t at = 0; at != LF_OWNERS; at++) {
    const lf_owner* owner = &lf_owners[at];
    if (owner->role != role || !self->is_set[at]) {
      continue;
    }
    lf_message* whole = &self->whole;
    lf_clear(whole);
    for (size_t leaf = owner->first_leaf; leaf < owner->end_leaf; leaf++) {
      lf_append(whole, self->leaves[leaf].bytes, self->leaves[leaf].size);
    }
    self->is_set[at] = false;
    if (lf_check(self, role == LF_INPUT ? lf_api->set(self->reactor, owner->position, whole->bytes, whole->size)
                                        : lf_api->give(self->reactor, owner->position, whole->bytes, whole->size))) {
      return LF_ERROR;
    }
  }
  return LF_OK;
}

static int lf_fetch_outputs(lf_fmu* self) {
  for (size_t at = 0; at != LF_OWNERS; at++) {
    const lf_owner* owner = &lf_owners[at];
    size_t size;
    bool is_new = false;
    const uint8_t* bytes = owner->role == LF_OUTPUT ? lf_api->get(self->reactor, owner->position, &size, &is_new) : NULL;
    for (size_t leaf = owner->first_leaf; is_new && leaf < owner->end_leaf; leaf++, bytes += size) {
      uint64_t length = 0;
      if (!(size = lf_sizes[lf_leaves[leaf].kind] * lf_leaves[leaf].count)) {
        memcpy(&length, bytes, sizeof length);
        size = sizeof length + length;
      }
      if (!lf_keep(&self->leaves[leaf], NULL, bytes, size)) {
        return lf_fail(self, "there is no memory");
      }
    }
  }
  return LF_OK;
}

static int lf_start(lf_fmu* self) {
  self->has_started = true;
  return lf_pass_on(self, LF_PARAMETER) ? LF_ERROR : lf_check(self, lf_api->start(self->reactor));
}

/* An importer adds steps up, and so is a little off. This is the roundest time that it may mean. */
static int64_t lf_nanoseconds(const lf_fmu* self, double time) {
  double exact = (time - self->start) * 1e9, slack = (fabs(time) + fabs(self->start)) * 1e9 * 1e-11;
  for (double unit = 1e9; unit > 1; unit /= 1e3) {
    if (fabs(round(exact / unit) * unit - exact) <= fmin(slack, unit / 100)) {
      return llround(exact / unit) * (int64_t)unit;
    }
  }
  return llround(exact);
}

/* Runs the reactor's events from `time` on, and up to the step's end but not at it: the inputs for
 * that time are still to come. */
static int lf_step(lf_fmu* self, double time, double size, bool* has_ended) {
  if (!(size > 0) || !(time + size - self->start < 9e9) || !(time >= self->start)) {
    return lf_fail(self, "it cannot take a step of %g s at %g s", size, time);
  }
  if (fabs(time - self->time) > fmax(1e-9, 1e-3 * size)) {
    return lf_fail(self, "it is at %.9g s, and cannot take a step from %.9g s", self->time, time);
  }
  int64_t from = lf_nanoseconds(self, self->time), to = lf_nanoseconds(self, time + size);
  if (to > from && (lf_pass_on(self, LF_INPUT) || lf_check(self, lf_api->advance(self->reactor, from, to - 1)) ||
                    lf_fetch_outputs(self))) {
    return LF_ERROR;
  }
  int64_t end = lf_api->end(self->reactor);
  *has_ended = end >= 0;
  self->time = *has_ended ? self->start + (double)end / 1e9 : time + size;
  return LF_OK;
}

static int lf_terminate(lf_fmu* self) {
  return lf_check(self, lf_api->stop(self->reactor)) ? LF_ERROR : lf_fetch_outputs(self);
}

/* The type by which FMI reaches a leaf. */
static lf_kind lf_shown_kind(lf_kind kind) {
  bool is_integer = (kind >= LF_INT8 && kind <= LF_UINT64) || kind == LF_ENUMERATION;
  if (kind == LF_TIME || (LF_VERSION == 2 && kind == LF_FLOAT32)) {
    return LF_FLOAT64;
  }
  return LF_VERSION == 2 && is_integer ? LF_INT32 : kind == LF_ENUMERATION ? LF_INT64 : kind;
}

static bool lf_is_signed(lf_kind kind) {
  return kind == LF_INT8 || kind == LF_INT16 || kind == LF_INT32 || kind == LF_INT64;
}

/* Of any integer, in the host's little-endian order. */
static __int128 lf_load(lf_kind kind, const void* bytes) {
  uint64_t bits = 0, sign = (uint64_t)1 << (8 * lf_sizes[kind] - 1);
  memcpy(&bits, bytes, lf_sizes[kind]);
  return lf_is_signed(kind) && (bits & sign) ? (__int128)bits - 2 * (__int128)sign : bits;
}

/* Returns whether it fits. */
static bool lf_save(lf_kind kind, __int128 number, void* bytes) {
  uint64_t bits = (uint64_t)number;
  bool fits = lf_load(kind, &bits) == number;
  memcpy(bytes, &bits, fits ? lf_sizes[kind] : 0);
  return fits;
}

/* One item, from the wire format to FMI's. Returns whether it fits. */
static bool lf_export(const lf_leaf* leaf, const uint8_t* item, void* place) {
  lf_kind kind = leaf->kind, shown = lf_shown_kind(kind);
  float narrow;
  if (kind == LF_TIME) {
    *(double*)place = (double)lf_load(LF_INT64, item) / 1e9;
  } else if (kind == LF_FLOAT32 && shown != kind) {
    memcpy(&narrow, item, sizeof narrow);
    *(double*)place = narrow;
  } else if (kind == LF_BOOLEAN && LF_VERSION == 2) {
    *(int*)place = *item;
  } else if (shown != kind) {
    return lf_save(shown, lf_load(kind, item) + (kind == LF_ENUMERATION), place);
  } else {
    memcpy(place, item, lf_sizes[kind]);
  }
  return true;
}

/* The reverse. */
static bool lf_import(const lf_leaf* leaf, const void* place, uint8_t* item) {
  lf_kind kind = leaf->kind, shown = lf_shown_kind(kind);
  if (kind == LF_TIME) {
    double seconds = *(const double*)place;
    return fabs(seconds) < 9e9 && lf_save(LF_INT64, llround(seconds * 1e9), item);
  } else if (kind == LF_FLOAT32 && shown != kind) {
    float narrow = (float)*(const double*)place;
    memcpy(item, &narrow, sizeof narrow);
  } else if (kind == LF_BOOLEAN) {
    *item = LF_VERSION == 2 ? *(const int*)place != 0 : *(const uint8_t*)place != 0;
  } else if (shown != kind) {
    __int128 number = lf_load(shown, place) - (kind == LF_ENUMERATION);
    return (kind != LF_ENUMERATION || number < (__int128)leaf->variants) && lf_save(kind, number, item);
  } else {
    memcpy(item, place, lf_sizes[kind]);
  }
  return true;
}

/* Gets or sets variables of one type. `room` is how many items `values` has. */
static int lf_access(lf_fmu* self, bool sets, lf_kind shown, size_t stride, const uint32_t* references,
                     size_t count, size_t* sizes, void* values, size_t room) {
  uint8_t* place = values;
  for (size_t at = 0; at < count; at++) {
    size_t index = (size_t)references[at] - 1;
    if (references[at] == 0 && LF_VERSION == 3 && shown == LF_FLOAT64 && !sets && room--) {
      *(double*)place = self->time;
      place += stride;
      continue;
    }
    if (index >= LF_LEAVES + (size_t)0 || lf_shown_kind(lf_leaves[index].kind) != shown) {
      return lf_fail(self, "no variable of this type has the reference %u", references[at]);
    }
    const lf_leaf* leaf = &lf_leaves[index];
    lf_message* value = &self->leaves[index];
    if (leaf->count > room) {
      return lf_fail(self, "`%s` has %zu items, and fewer are given", leaf->name, leaf->count);
    }
    if (sets && self->has_started && lf_owners[leaf->owner].role != LF_INPUT) {
      return lf_fail(self, "`%s` cannot be set after the initialization", leaf->name);
    }
    room -= leaf->count;
    bool fits = true;
    for (size_t item = 0; item < leaf->count && fits; item++, place += stride) {
      const char** text = (const char**)place;
      if (lf_sizes[leaf->kind]) {
        uint8_t* bytes = value->bytes + item * lf_sizes[leaf->kind];
        fits = sets ? lf_import(leaf, place, bytes) : lf_export(leaf, bytes, place);
      } else if (sets) {
        uint64_t length = !*text ? 0 : sizes ? sizes[at] : strlen(*text);
        fits = lf_keep(value, &length, *text, length);
      } else {
        *text = (const char*)value->bytes + sizeof(uint64_t);
        if (sizes) {
          sizes[at] = value->size - sizeof(uint64_t);
        }
      }
    }
    if (!fits) {
      return lf_fail(self, "the value of `%s` does not fit its type", leaf->name);
    }
    self->is_set[leaf->owner] |= sets;
  }
  return LF_OK;
}

#define LF_UNUSED __attribute__((unused))
#define LF_ACCEPT(name) \
  LF_EXPORT int name(LF_UNUSED lf_fmu* self) { return LF_OK; }
#define LF_REFUSE(name) \
  LF_EXPORT int name(lf_fmu* self) { return lf_fail(self, "this FMU does not have %s", #name); }

#if LF_VERSION == 2
#include "fmi2.h"
#else
#include "fmi3.h"
#endif
