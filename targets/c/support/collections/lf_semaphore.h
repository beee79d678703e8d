/* A counting semaphore. */
#ifndef LF_SEMAPHORE_H
#define LF_SEMAPHORE_H

#include <stdlib.h>

#include "lf_platform.h"

typedef struct {
  size_t count;
  lf_mutex_t mutex;
  lf_cond_t cond;
} lf_semaphore_t;

static inline lf_semaphore_t* lf_semaphore_new(size_t count) {
  lf_semaphore_t* semaphore = (lf_semaphore_t*)malloc(sizeof *semaphore);
  LF_TEST(semaphore, "there is no memory left for a semaphore");
  semaphore->count = count;
  LF_MUTEX_INIT(&semaphore->mutex);
  LF_COND_INIT(&semaphore->cond, &semaphore->mutex);
  return semaphore;
}

static inline void lf_semaphore_release(lf_semaphore_t* semaphore, size_t count) {
  LF_MUTEX_LOCK(&semaphore->mutex);
  semaphore->count += count;
  LF_COND_BROADCAST(&semaphore->cond);
  LF_MUTEX_UNLOCK(&semaphore->mutex);
}

static inline void lf_semaphore_wait_and_take(lf_semaphore_t* semaphore, bool takes) {
  LF_MUTEX_LOCK(&semaphore->mutex);
  while (semaphore->count == 0) {
    LF_COND_WAIT(&semaphore->cond);
  }
  semaphore->count -= takes;
  LF_MUTEX_UNLOCK(&semaphore->mutex);
}

/* Both wait until the count is above 0. The first then lowers it by 1. */
static inline void lf_semaphore_acquire(lf_semaphore_t* semaphore) {
  lf_semaphore_wait_and_take(semaphore, true);
}

static inline void lf_semaphore_wait(lf_semaphore_t* semaphore) {
  lf_semaphore_wait_and_take(semaphore, false);
}

static inline void lf_semaphore_destroy(lf_semaphore_t* semaphore) { free(semaphore); }

#endif
