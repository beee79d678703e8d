/* Loads the runtime that a library or an FMU carries, and builds messages for it.
 * LF_RUNTIME and LF_FOLDER are defined before this: the names of that runtime and of its folder. */
#ifndef LF_CARRIER_H
#define LF_CARRIER_H

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lf_stepping.h"

#define LF_EXPORT __attribute__((visibility("default")))

/* These are set once, and never change. */
static char lf_folder[PATH_MAX], lf_load_error[PATH_MAX + 256];
static const lfrt_stepping* lf_api;

/* Now, since the path may be relative to a working folder that changes. */
__attribute__((constructor)) static void lf_find_folder(void) {
  Dl_info self;
  char path[PATH_MAX];
  if (dladdr(lf_folder, &self) && self.dli_fname) {
    const char* slash = strrchr(self.dli_fname, '/');
    int length = slash ? (int)(slash + 1 - self.dli_fname) : 0;
    snprintf(path, sizeof path, "%.*s%s", length, self.dli_fname, LF_FOLDER);
    if (!realpath(path, lf_folder)) {
      snprintf(lf_folder, sizeof lf_folder, "%s", path);
    }
  }
}

/* Each build of the runtime has a name of its own. So libraries of one build share it, whichever
 * came first, and others get their own. It stays loaded. */
static void lf_load_once(void) {
  char path[PATH_MAX + 32];
  int flags = RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE | (dlsym(RTLD_DEFAULT, "lfrt_main") ? RTLD_DEEPBIND : 0);
  snprintf(path, sizeof path, "%s/lib/%s", lf_folder, LF_RUNTIME);
  void* runtime = dlopen(LF_RUNTIME, flags);
  runtime = runtime ? runtime : dlopen(path, flags);
  void* get = runtime ? dlsym(runtime, "lfrt_get_stepping") : NULL;
  if (get) {
    lf_api = ((const lfrt_stepping* (*)(void))get)();
  } else {
    snprintf(lf_load_error, sizeof lf_load_error, "the runtime cannot be loaded: %s", dlerror());
  }
}

/* Null if `lf_load_error` has the reason. */
static lfrt_stepped* lf_open(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, lf_load_once);
  return lf_api ? lf_api->open(lf_folder) : NULL;
}

typedef struct {
  uint8_t* bytes;
  size_t size, room;
  /* Set if some of it is missing, for lack of memory. */
  bool is_short;
} lf_message;

static inline void lf_append(lf_message* message, const void* bytes, size_t size) {
  if (size > message->room - message->size) {
    size_t room = 2 * (message->size + size);
    uint8_t* larger = size <= INT_MAX ? realloc(message->bytes, room) : NULL;
    if (!larger) {
      message->is_short = true;
      return;
    }
    message->bytes = larger;
    message->room = room;
  }
  if (size) {
    memcpy(message->bytes + message->size, bytes, size);
    message->size += size;
  }
}

static inline void lf_append_count(lf_message* message, uint64_t count) {
  lf_append(message, &count, sizeof count);
}

static inline void lf_clear(lf_message* message) {
  message->size = 0;
  message->is_short = false;
}

#endif
