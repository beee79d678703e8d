/* A set of pointers. It cannot hold the pointers 0 and 1. */
#ifndef HASHSET_H
#define HASHSET_H

#include <stdlib.h>

#include "lf_print.h"

/* A removed item leaves a mark, so that others keep their places while an iterator runs. */
#define LF_HASHSET_REMOVED ((void*)1)

typedef struct hashset_st {
  /* A power of two. */
  size_t capacity;
  void** items;
  size_t nitems;
  size_t n_deleted_items;
}* hashset_t;

static inline bool lf_hashset_is_item(void* item) { return item && item != LF_HASHSET_REMOVED; }

/* Where the item is, or else the free place at which the search for it ends. */
static inline void** lf_hashset_find(hashset_t set, void* item) {
  size_t index = (size_t)((uint64_t)(uintptr_t)item * 0x9E3779B97F4A7C15u >> 32);
  for (;; index++) {
    void** place = &set->items[index & (set->capacity - 1)];
    if (!*place || *place == item) {
      return place;
    }
  }
}

static inline void lf_hashset_rebuild(hashset_t set, size_t capacity) {
  struct hashset_st old = *set;
  set->items = (void**)calloc(capacity, sizeof(void*));
  LF_TEST(set->items, "there is no memory left for a hashset");
  set->capacity = capacity;
  set->n_deleted_items = 0;
  for (size_t i = 0; i < old.capacity; i++) {
    if (lf_hashset_is_item(old.items[i])) {
      *lf_hashset_find(set, old.items[i]) = old.items[i];
    }
  }
  free(old.items);
}

/* It starts with 2 to the power of `bits` places, and grows. */
static inline hashset_t hashset_create(unsigned short bits) {
  LF_TEST(bits < 8 * sizeof(size_t), "hashset_create takes a number of bits, not of items");
  hashset_t set = (hashset_t)calloc(1, sizeof *set);
  LF_TEST(set, "there is no memory left for a hashset");
  lf_hashset_rebuild(set, (size_t)1 << (bits < 2 ? 2 : bits));
  return set;
}

/* The items are not freed. */
static inline void hashset_destroy(hashset_t set) {
  if (set) {
    free(set->items);
    free(set);
  }
}

static inline size_t hashset_num_items(hashset_t set) { return set->nitems; }

static inline int hashset_is_member(hashset_t set, void* item) {
  return lf_hashset_is_item(item) && *lf_hashset_find(set, item);
}

/* 1 if it was added, 0 if it was there already, and -1 for the pointers 0 and 1. */
static inline int hashset_add(hashset_t set, void* item) {
  if (!lf_hashset_is_item(item)) {
    return -1;
  }
  void** place = lf_hashset_find(set, item);
  if (*place) {
    return 0;
  }
  *place = item;
  if (++set->nitems + set->n_deleted_items > set->capacity / 2) {
    lf_hashset_rebuild(set, set->nitems > set->capacity / 4 ? 2 * set->capacity : set->capacity);
  }
  return 1;
}

/* Whether it was there. */
static inline int hashset_remove(hashset_t set, void* item) {
  if (!hashset_is_member(set, item)) {
    return 0;
  }
  *lf_hashset_find(set, item) = LF_HASHSET_REMOVED;
  set->nitems--;
  set->n_deleted_items++;
  return 1;
}

#endif
