/* Drives an imported FMU for its reactor. It compiles as C and as C++.
 *
 * Values wait here until a communication point. The reactor's children may call at the same time, so
 * their calls take a lock. A failure leaves through lfrt_fail, which never returns. */
#pragma once

#include <dlfcn.h>
#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* LF_FMU_WIDE_BOOL is a Boolean of FMI 2, which is an int there. */
enum { LF_FMU_PLAIN, LF_FMU_WIDE_BOOL, LF_FMU_STRING, LF_FMU_BINARY };
enum { LF_FMU_OK, LF_FMU_WARNING, LF_FMU_DISCARD };

typedef struct {
  const char* name;
  uint32_t reference;
  /* What the names of its two functions end in. */
  const char* type;
  int kind;
  size_t item_size, count;
  /* These two are for a tensor. */
  size_t rank;
  const uint64_t* shape;
  /* Null, or its items at first. */
  const void* start;
  bool is_discrete;
} lf_fmu_variable;

typedef struct {
  const char* file;
  int version;
  /* Below the module's folder, and below that. */
  const char *folder, *binary;
  const char* token;
  /* The tolerance is 0 if it has none. */
  double start_time, tolerance;
  bool has_event_mode, can_vary_step, is_once_per_process;
  size_t variable_count;
  const lf_fmu_variable* variables;
} lf_fmu_model;

typedef struct {
  void *get, *set;
  /* The latest that was stored, or the latest message of an output. */
  uint8_t* bytes;
  size_t size, room;
  /* When it was stored. */
  lfrt_tag tag;
  /* Whether the FMU has yet to get it. */
  bool is_changed;
} lf_fmu_value;

typedef struct {
  void (*log)(void*, const char*, int, const char*, const char*, ...);
  void* (*allocate)(size_t, size_t);
  void (*release)(void*);
  void (*step_finished)(void*, int);
  void* environment;
} lf_fmu_callbacks;

typedef struct lf_fmu {
  const lf_fmu_model* model;
  const char* name;
  void *library, *instance, *do_step;
  /* -1, or the file of its own copy of the library. */
  int copy;
  lf_fmu_callbacks callbacks;
  lf_fmu_value* values;
  size_t changed;
  pthread_mutex_t lock;
  bool is_locked;
  /* How far it has stepped, and the next regular point, in nanoseconds from its start. */
  int64_t reached, regular, step;
  /* The same two ways of counting can differ in their last bits. */
  double time, next_event;
  bool uses_event_mode, is_at_point, has_event, has_ended, is_broken;
  /* The latest error that it has logged. */
  char complaint[1024];
} lf_fmu;

static inline void lf_fmu_lock(lf_fmu* fmu) {
  pthread_mutex_lock(&fmu->lock);
  fmu->is_locked = true;
  if (fmu->is_broken) {
    fmu->is_locked = false;
    pthread_mutex_unlock(&fmu->lock);
    lfrt_fail(LF_FEDERATE, "the FMU has failed");
  }
}

static inline void lf_fmu_unlock(lf_fmu* fmu) {
  fmu->is_locked = false;
  pthread_mutex_unlock(&fmu->lock);
}

__attribute__((noreturn, format(printf, 2, 3))) static inline void lf_fmu_fail(lf_fmu* fmu, const char* format, ...) {
  char what[1024], message[4096];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(what, sizeof what, format, arguments);
  va_end(arguments);
  snprintf(message, sizeof message, "the FMU `%s` fails at its time %.9g s: %s%s%s", fmu->model->file,
           fmu->time, what, *fmu->complaint ? ": " : "", fmu->complaint);
  lfrt_report_failure(LF_FEDERATE, message);
  fmu->is_broken = true;
  if (fmu->is_locked) {
    lf_fmu_unlock(fmu);
  }
  lfrt_fail(LF_FEDERATE, message);
}

static inline void lf_fmu_check(lf_fmu* fmu, int status, const char* function, const char* variable) {
  static const char* const words[] = {"discard", "error", "fatal"};
  if (status != LF_FMU_OK && status != LF_FMU_WARNING) {
    lf_fmu_fail(fmu, "fmi%d%s%s%s%s returns `%s`", fmu->model->version, function, variable ? " of `" : "",
                variable ? variable : "", variable ? "`" : "", status >= 2 && status <= 4 ? words[status - 2] : "pending");
  }
  if (*fmu->complaint) {
    lf_print_warning("%s: %s", fmu->name, fmu->complaint);
    *fmu->complaint = 0;
  }
}

static inline void* lf_fmu_function(lf_fmu* fmu, const char* name, const char* type) {
  char symbol[64];
  snprintf(symbol, sizeof symbol, "fmi%d%s%s", fmu->model->version, name, type);
  void* function = dlsym(fmu->library, symbol);
  if (!function) {
    lf_fmu_fail(fmu, "its binary has no %s", symbol);
  }
  return function;
}

/* Calls a function that takes only the instance. */
static inline void lf_fmu_call(lf_fmu* fmu, const char* name) {
  lf_fmu_check(fmu, ((int (*)(void*))lf_fmu_function(fmu, name, ""))(fmu->instance), name, NULL);
}

static inline void lf_fmu_log(void* environment, int status, LF_UNUSED const char* category, const char* message) {
  lf_fmu* fmu = (lf_fmu*)environment;
  if (!fmu || !message) {
    return;
  }
  if (status == LF_FMU_OK) {
    lf_print("%s: %s", fmu->name, message);
  } else if (status == LF_FMU_WARNING) {
    lf_print_warning("%s: %s", fmu->name, message);
  } else {
    /* It goes into the error of the call that is about to fail. */
    size_t length = strlen(fmu->complaint);
    snprintf(fmu->complaint + length, sizeof fmu->complaint - length, "%s%s", length ? " " : "", message);
  }
}

__attribute__((format(printf, 5, 6))) static inline void
lf_fmu_log_formatted(void* environment, LF_UNUSED const char* name, int status, const char* category, const char* format, ...) {
  char message[2048];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  lf_fmu_log(environment, status, category, message);
}

static inline uint8_t* lf_fmu_resize(lf_fmu* fmu, lf_fmu_value* value, size_t size) {
  if (size >= value->room) {
    uint8_t* bytes = (uint8_t*)realloc(value->bytes, size + 1);
    if (!bytes) {
      lf_fmu_fail(fmu, "there is no memory for %zu bytes", size);
    }
    value->bytes = bytes;
    value->room = size + 1;
  }
  value->size = size;
  return value->bytes;
}

static inline void lf_fmu_free_instance(lf_fmu* fmu) {
  void* function = fmu->instance ? dlsym(fmu->library, fmu->model->version == 2 ? "fmi2FreeInstance" : "fmi3FreeInstance") : NULL;
  if (function) {
    ((void (*)(void*))function)(fmu->instance);
  }
  fmu->instance = NULL;
}

/* The library itself stays loaded, since many cannot be unloaded safely. */
static inline void lf_fmu_free(void* data) {
  lf_fmu* fmu = (lf_fmu*)data;
  lf_fmu_free_instance(fmu);
  if (fmu->copy >= 0 && fmu->library) {
    /* While the system keeps the copy, its name must not go to another file. */
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", (int)getpid(), fmu->copy);
    dlclose(fmu->library);
    if (!dlopen(path, RTLD_NOW | RTLD_NOLOAD)) {
      close(fmu->copy);
    }
  }
  for (size_t at = 0; at < fmu->model->variable_count; at++) {
    free(fmu->values[at].bytes);
  }
}

static inline lf_fmu* lf_fmu_new(const lf_fmu_model* model) {
  lf_fmu* fmu = (lf_fmu*)lfrt_allocate(LF_FEDERATE, sizeof(lf_fmu), __alignof__(lf_fmu));
  size_t size = model->variable_count * sizeof(lf_fmu_value);
  fmu->values = (lf_fmu_value*)lfrt_allocate(LF_FEDERATE, size, __alignof__(lf_fmu_value));
  fmu->model = model;
  fmu->copy = -1;
  pthread_mutex_init(&fmu->lock, NULL);
  lfrt_on_destroy(LF_FEDERATE, lf_fmu_free, fmu);
  return fmu;
}

/* Keeps the value of an input or a parameter. `length` is for a Binary. */
static inline void lf_fmu_store(lf_fmu* fmu, size_t index, const void* items, size_t length) {
  const lf_fmu_variable* variable = &fmu->model->variables[index];
  lf_fmu_value* value = &fmu->values[index];
  const void* start = variable->start;
  size_t size = variable->kind == LF_FMU_BINARY ? length : variable->item_size * variable->count;
  size_t start_size = size;
  if (variable->kind == LF_FMU_STRING) {
    items = *(const char* const*)items ? *(const char* const*)items : "";
    size = strlen((const char*)items) + 1;
    start = start ? *(const char* const*)start : NULL;
    start_size = start ? strlen((const char*)start) + 1 : 0;
  }
  lf_fmu_lock(fmu);
  const void* known = value->bytes ? value->bytes : start;
  /* To be set may mean something by itself, so an input is passed on once for each tag that has it. */
  lfrt_tag tag = lfrt_current_tag(LF_FEDERATE);
  bool is_new = fmu->instance && (!value->bytes || tag.time != value->tag.time || tag.microstep != value->tag.microstep);
  value->tag = tag;
  if (is_new || !known || size != (value->bytes ? value->size : start_size) || (size && memcmp(known, items, size))) {
    uint8_t* bytes = lf_fmu_resize(fmu, value, size);
    if (size) {
      memcpy(bytes, items, size);
    }
    fmu->changed += !value->is_changed;
    value->is_changed = true;
  }
  lf_fmu_unlock(fmu);
}

static inline int lf_fmu_transfer(lf_fmu* fmu, void* function, const lf_fmu_variable* variable, void* items, size_t* size) {
  const uint32_t* reference = &variable->reference;
  if (fmu->model->version == 2) {
    return ((int (*)(void*, const uint32_t*, size_t, void*))function)(fmu->instance, reference, 1, items);
  }
  if (variable->kind == LF_FMU_BINARY) {
    return ((int (*)(void*, const uint32_t*, size_t, size_t*, void*, size_t))function)(fmu->instance, reference, 1, size, items, 1);
  }
  return ((int (*)(void*, const uint32_t*, size_t, void*, size_t))function)(fmu->instance, reference, 1, items, variable->count);
}

static inline void lf_fmu_set(lf_fmu* fmu, size_t index) {
  const lf_fmu_variable* variable = &fmu->model->variables[index];
  lf_fmu_value* value = &fmu->values[index];
  if (!value->set) {
    value->set = lf_fmu_function(fmu, "Set", variable->type);
  }
  int wide = variable->kind == LF_FMU_WIDE_BOOL && *value->bytes;
  void* items = variable->kind == LF_FMU_PLAIN ? (void*)value->bytes
                : variable->kind == LF_FMU_WIDE_BOOL ? (void*)&wide : (void*)&value->bytes;
  lf_fmu_check(fmu, lf_fmu_transfer(fmu, value->set, variable, items, &value->size), "Set", variable->name);
  value->is_changed = false;
  fmu->changed--;
}

/* From Event Mode, goes on to Step Mode. */
static inline void lf_fmu_settle(lf_fmu* fmu) {
  typedef int (*update_t)(void*, bool*, bool*, bool*, bool*, bool*, double*);
  update_t update = (update_t)lf_fmu_function(fmu, "UpdateDiscreteStates", "");
  bool goes_on = true, ends = false, nominals, states, has_next = false;
  for (int round = 0; goes_on && !ends; round++) {
    if (round == 100000) {
      lf_fmu_fail(fmu, "an event does not settle in %d rounds", round);
    }
    int status = update(fmu->instance, &goes_on, &ends, &nominals, &states, &has_next, &fmu->next_event);
    lf_fmu_check(fmu, status, "UpdateDiscreteStates", NULL);
  }
  fmu->next_event = has_next ? fmu->next_event : INFINITY;
  fmu->has_ended |= ends;
  if (!ends) {
    lf_fmu_call(fmu, "EnterStepMode");
  }
}

/* Gives the FMU those of these variables that have changed, or all of them if `indices` is null. */
static inline void lf_fmu_apply(lf_fmu* fmu, const uint32_t* indices, size_t count) {
  bool is_event = false;
  lf_fmu_lock(fmu);
  for (size_t at = 0; at < count && fmu->changed && !fmu->has_ended; at++) {
    size_t index = indices ? indices[at] : at;
    if (!fmu->values[index].is_changed) {
      continue;
    }
    if (fmu->uses_event_mode && fmu->is_at_point && fmu->model->variables[index].is_discrete && !is_event) {
      is_event = true;
      lf_fmu_call(fmu, "EnterEventMode");
    }
    lf_fmu_set(fmu, index);
  }
  if (is_event) {
    lf_fmu_settle(fmu);
  }
  lf_fmu_unlock(fmu);
}

/* Sets a port to the value of an output. */
static inline void lf_fmu_send(lf_fmu* fmu, size_t index, lfrt_slot* port) {
  const lf_fmu_variable* variable = &fmu->model->variables[index];
  lf_fmu_value* value = &fmu->values[index];
  lf_fmu_lock(fmu);
  if (!value->get) {
    value->get = lf_fmu_function(fmu, "Get", variable->type);
  }
  size_t head = variable->rank * sizeof(uint64_t), length = 0;
  uint8_t* bytes = lf_fmu_resize(fmu, value, head + variable->item_size * variable->count);
  int wide = 0;
  const char* text = NULL;
  void* items = variable->kind == LF_FMU_PLAIN ? (void*)(bytes + head)
                : variable->kind == LF_FMU_WIDE_BOOL ? (void*)&wide : (void*)&text;
  lf_fmu_check(fmu, lf_fmu_transfer(fmu, value->get, variable, items, &length), "Get", variable->name);
  if (variable->kind == LF_FMU_WIDE_BOOL) {
    *bytes = wide != 0;
  } else if (variable->kind != LF_FMU_PLAIN) {
    uint64_t count = !text ? 0 : variable->kind == LF_FMU_STRING ? strlen(text) : length;
    bytes = lf_fmu_resize(fmu, value, sizeof count + count);
    memcpy(bytes, &count, sizeof count);
    memcpy(bytes + sizeof count, text ? text : "", count);
  } else if (head) {
    memcpy(bytes, variable->shape, head);
  }
  lfrt_part part = {bytes, value->size, NULL};
  const char* error = port->lfrt_type->decode(port, LFRT_PORTABLE, &part, 1);
  if (error) {
    lf_fmu_fail(fmu, "`%s`: %s", variable->name, error);
  }
  lfrt_set_present(port);
  lf_fmu_unlock(fmu);
}

/* One that allows only one instance gets a copy with globals of its own, so that placement does not
 * matter. The original has by then brought the libraries that lie beside it. */
static inline void lf_fmu_load(lf_fmu* fmu, const char* folder) {
  char path[8192], chunk[4096];
  snprintf(path, sizeof path, "%s/%s", folder, fmu->model->binary);
  void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (library && fmu->model->is_once_per_process) {
    FILE* original = fopen(path, "rbe");
    fmu->copy = (int)syscall(SYS_memfd_create, "fmu.so", 1 /* MFD_CLOEXEC */);
    bool is_sound = original && fmu->copy >= 0;
    for (size_t size; is_sound && (size = fread(chunk, 1, sizeof chunk, original));) {
      is_sound = write(fmu->copy, chunk, size) == (ssize_t)size;
    }
    if (!is_sound) {
      lf_fmu_fail(fmu, "its binary cannot be copied: %s", strerror(errno));
    }
    fclose(original);
    snprintf(path, sizeof path, "/proc/%d/fd/%d", (int)getpid(), fmu->copy);
    library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  }
  if (!(fmu->library = library)) {
    lf_fmu_fail(fmu, "its binary cannot be loaded: %s", dlerror());
  }
}

static inline void lf_fmu_instantiate(lf_fmu* fmu, const char* folder) {
  const lf_fmu_model* model = fmu->model;
  bool is_logging = lfrt_log_level(LF_FEDERATE) >= LOG_LEVEL_LOG;
  char resources[3 * 4096 + 32];
  if (model->version == 3) {
    typedef void* (*instantiate_t)(const char*, const char*, const char*, bool, bool, bool, bool, const uint32_t*,
                                   size_t, void*, void (*)(void*, int, const char*, const char*), void*);
    snprintf(resources, sizeof resources, "%s/resources/", folder);
    fmu->instance = ((instantiate_t)lf_fmu_function(fmu, "InstantiateCoSimulation", ""))(
        fmu->name, model->token, resources, false, is_logging, fmu->uses_event_mode, true, NULL, 0, fmu, lf_fmu_log, NULL);
    return;
  }
  char* end = resources + sprintf(resources, "file://");
  for (const unsigned char* at = (const unsigned char*)folder; *at; at++) {
    bool is_plain = *at > '*' && *at < 127 && !strchr("<>?[\\]^`{|}", *at);
    end += sprintf(end, is_plain ? "%c" : "%%%02X", *at);
  }
  strcpy(end, "/resources");
  lf_fmu_callbacks callbacks = {lf_fmu_log_formatted, calloc, free, NULL, fmu};
  fmu->callbacks = callbacks;
  typedef void* (*instantiate_t)(const char*, int, const char*, const char*, const lf_fmu_callbacks*, int, int);
  fmu->instance = ((instantiate_t)lf_fmu_function(fmu, "Instantiate", ""))(
      fmu->name, 1 /* for Co-Simulation */, model->token, resources, &fmu->callbacks, 0, is_logging);
}

/* Call it when the parameters are stored. */
static inline void lf_fmu_start(lf_fmu* fmu, const char* name, int64_t step) {
  const lf_fmu_model* model = fmu->model;
  char folder[4096];
  fmu->name = name;
  fmu->step = step;
  if (step <= 0 || step == INT64_MAX) {
    lf_fmu_fail(fmu, "`step` must be a time that is more than 0");
  }
  snprintf(folder, sizeof folder, "%s/%s/%s", lfrt_directory(LF_FEDERATE), LF_MODULE_FOLDER, model->folder);
  if (!fmu->library) {
    lf_fmu_load(fmu, folder);
  }
  fmu->uses_event_mode = model->has_event_mode;
  lf_fmu_instantiate(fmu, folder);
  /* Some declare Event Mode and then refuse it. They handle their events by themselves. */
  if (!fmu->instance && fmu->uses_event_mode) {
    fmu->uses_event_mode = false;
    *fmu->complaint = 0;
    lf_fmu_instantiate(fmu, folder);
  }
  if (!fmu->instance) {
    lf_fmu_fail(fmu, "it cannot be instantiated");
  }
  fmu->do_step = lf_fmu_function(fmu, "DoStep", "");
  lf_fmu_apply(fmu, NULL, model->variable_count);
  bool has_tolerance = model->tolerance > 0;
  if (model->version == 2) {
    int status = ((int (*)(void*, int, double, double, int, double))lf_fmu_function(fmu, "SetupExperiment", ""))(
        fmu->instance, has_tolerance, model->tolerance, fmu->time, 0, 0);
    lf_fmu_check(fmu, status, "SetupExperiment", NULL);
    lf_fmu_call(fmu, "EnterInitializationMode");
  } else {
    int status = ((int (*)(void*, bool, double, double, bool, double))lf_fmu_function(fmu, "EnterInitializationMode", ""))(
        fmu->instance, has_tolerance, model->tolerance, fmu->time, false, 0);
    lf_fmu_check(fmu, status, "EnterInitializationMode", NULL);
  }
  lf_fmu_call(fmu, "ExitInitializationMode");
  if (fmu->uses_event_mode) {
    lf_fmu_settle(fmu);
  }
}

/* Logical time has come to where the FMU is. */
static inline void lf_fmu_arrive(lf_fmu* fmu) {
  fmu->is_at_point = true;
  if (fmu->has_event && !fmu->has_ended) {
    lf_fmu_call(fmu, "EnterEventMode");
    lf_fmu_settle(fmu);
  }
  fmu->has_event = false;
}

/* Returns the FMU's time after a step of this size, or less if it returns early. */
static inline double lf_fmu_do_step(lf_fmu* fmu, double size) {
  double reached = fmu->time + size, last = reached;
  if (fmu->model->version == 3) {
    bool has_event = false, is_early = false;
    int status = ((int (*)(void*, double, double, bool, bool*, bool*, bool*, double*))fmu->do_step)(
        fmu->instance, fmu->time, size, true, &has_event, &fmu->has_ended, &is_early, &last);
    lf_fmu_check(fmu, status, "DoStep", NULL);
    fmu->has_event = has_event && fmu->uses_event_mode;
    return is_early && last < reached ? last : reached;
  }
  enum { last_successful_time = 2, terminated = 3 };
  int status = ((int (*)(void*, double, double, int))fmu->do_step)(fmu->instance, fmu->time, size, 1), ends = 0;
  if (status == LF_FMU_DISCARD) {
    ((int (*)(void*, int, int*))lf_fmu_function(fmu, "GetBooleanStatus", ""))(fmu->instance, terminated, &ends);
  }
  lf_fmu_check(fmu, ends ? LF_FMU_OK : status, "DoStep", NULL);
  if ((fmu->has_ended = ends)) {
    ((int (*)(void*, int, double*))lf_fmu_function(fmu, "GetRealStatus", ""))(fmu->instance, last_successful_time, &last);
  }
  return last;
}

/* At a communication point, steps to the next. Returns how far away that is, or else -1. */
static inline int64_t lf_fmu_step(lf_fmu* fmu) {
  const lf_fmu_model* model = fmu->model;
  if (!fmu->is_at_point || lfrt_is_last_tag(LF_FEDERATE)) {
    return -1;
  }
  lf_fmu_apply(fmu, NULL, model->variable_count);
  fmu->is_at_point = false;
  if (fmu->has_ended) {
    lf_request_stop();
    return -1;
  }
  int64_t before = fmu->reached;
  if (before == fmu->regular && __builtin_add_overflow(before, fmu->step, &fmu->regular)) {
    return -1;
  }
  double target = model->start_time + (double)fmu->regular / 1e9, half_nanosecond = 0.5e-9;
  bool meets_event = model->can_vary_step && fmu->next_event > fmu->time && fmu->next_event < target - half_nanosecond;
  bool is_whole = !model->can_vary_step && before == fmu->regular - fmu->step;
  double size = is_whole ? (double)fmu->step / 1e9 : (meets_event ? fmu->next_event : target) - fmu->time;
  double end = fmu->time + size, time = lf_fmu_do_step(fmu, size);
  double nanos = (time - model->start_time) * 1e9;
  bool is_regular = (time >= end && !meets_event) || nanos + 0.5 >= (double)fmu->regular;
  fmu->reached = is_regular ? fmu->regular : nanos > (double)before ? llround(nanos) : before;
  fmu->time = is_regular ? target : time;
  fmu->has_event |= fmu->next_event < fmu->time + half_nanosecond;
  return fmu->reached - before;
}

static inline void lf_fmu_end(lf_fmu* fmu) {
  if (fmu->instance) {
    lf_fmu_call(fmu, "Terminate");
    lf_fmu_free_instance(fmu);
  }
}

/* Makes it as it was before its start, as a mode does that is entered afresh. */
static inline void lf_fmu_reset(lf_fmu* fmu) {
  lf_fmu_end(fmu);
  for (size_t at = 0; at < fmu->model->variable_count; at++) {
    free(fmu->values[at].bytes);
    memset(&fmu->values[at], 0, sizeof(lf_fmu_value));
  }
  fmu->changed = 0;
  fmu->reached = fmu->regular = 0;
  fmu->time = fmu->model->start_time;
  fmu->next_event = INFINITY;
  fmu->is_at_point = fmu->has_event = fmu->has_ended = false;
}
