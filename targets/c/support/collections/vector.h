/* A growing array of pointers. The items lie from `start` up to `next`. */
#ifndef VECTOR_H
#define VECTOR_H

#include <stdlib.h>
#include <string.h>

#include "lf_print.h"

typedef struct vector_t {
  void** start;
  void** next;
  /* Of the memory. */
  void** end;
} vector_t;

static inline size_t vector_size(vector_t* vector) { return vector->next - vector->start; }

static inline void lf_vector_resize(vector_t* vector, size_t capacity) {
  size_t size = vector_size(vector);
  LF_TEST(capacity < SIZE_MAX / sizeof(void*), "a vector cannot be this long");
  vector->start = (void**)realloc(vector->start, (capacity + 1) * sizeof(void*));
  LF_TEST(vector->start, "there is no memory left for a vector");
  vector->next = vector->start + size;
  vector->end = vector->start + capacity;
}

static inline vector_t vector_new(size_t capacity) {
  vector_t vector = {NULL, NULL, NULL};
  lf_vector_resize(&vector, capacity);
  return vector;
}

/* The items are not freed. */
static inline void vector_free(vector_t* vector) {
  free(vector->start);
  vector->start = vector->next = vector->end = NULL;
}

/* The place of an item, until the vector next grows. Null items are added to reach it. */
static inline void** vector_at(vector_t* vector, size_t index) {
  if (index >= (size_t)(vector->end - vector->start)) {
    LF_TEST(index < SIZE_MAX / 4, "a vector cannot be this long");
    lf_vector_resize(vector, 2 * index + 1);
  }
  while (vector_size(vector) <= index) {
    *vector->next++ = NULL;
  }
  return vector->start + index;
}

static inline void vector_push(vector_t* vector, void* item) {
  *vector_at(vector, vector_size(vector)) = item;
}

static inline void vector_pushall(vector_t* vector, void** items, size_t count) {
  for (size_t i = 0; i < count; i++) {
    vector_push(vector, items[i]);
  }
}

/* Null if it is empty. */
static inline void* vector_pop(vector_t* vector) {
  return vector_size(vector) ? *--vector->next : NULL;
}

/* Gives memory back if less than a quarter of it is in use. */
static inline void vector_vote(vector_t* vector) {
  size_t capacity = vector->end - vector->start;
  if (vector_size(vector) < capacity / 4) {
    lf_vector_resize(vector, capacity / 2);
  }
}

#endif
