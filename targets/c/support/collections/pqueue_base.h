/* A priority queue of pointers, as a binary heap. Each item keeps its own position in it. */
#ifndef PQUEUE_BASE_H
#define PQUEUE_BASE_H

#include <stdlib.h>

#include "lf_print.h"

typedef unsigned long long pqueue_pri_t;
typedef pqueue_pri_t (*pqueue_get_pri_f)(void* item);
/* 1 if the first comes out after the second, 0 if they rank alike, and otherwise -1. */
typedef int (*pqueue_cmp_pri_f)(pqueue_pri_t first, pqueue_pri_t second);
typedef int (*pqueue_eq_elem_f)(void* one, void* other);
typedef size_t (*pqueue_get_pos_f)(void* item);
typedef void (*pqueue_set_pos_f)(void* item, size_t position);
typedef void (*pqueue_print_entry_f)(void* item);

typedef struct pqueue_t {
  /* Positions start at 1, so this is one more than the number of items. */
  size_t size;
  size_t avail;
  pqueue_cmp_pri_f cmppri;
  pqueue_get_pri_f getpri;
  pqueue_get_pos_f getpos;
  pqueue_set_pos_f setpos;
  pqueue_eq_elem_f eqelem;
  pqueue_print_entry_f prt;
  void** d;
} pqueue_t;

/* Two comparisons. With the first, the least priority comes out first. */
static inline int in_reverse_order(pqueue_pri_t first, pqueue_pri_t second) {
  return (first > second) - (first < second);
}

static inline int in_no_particular_order(LF_UNUSED pqueue_pri_t first,
                                         LF_UNUSED pqueue_pri_t second) {
  return 0;
}

static inline int lf_pqueue_compare(pqueue_t* queue, void* first, void* second) {
  return queue->cmppri(queue->getpri(first), queue->getpri(second));
}

static inline void lf_pqueue_reserve(pqueue_t* queue, size_t places) {
  queue->d = (void**)realloc(queue->d, places * sizeof(void*));
  LF_TEST(queue->d, "there is no memory left for a priority queue");
  queue->avail = places;
}

/* Fills the gap at `at` with an item, which then moves up or down to where it belongs. */
static inline void lf_pqueue_settle(pqueue_t* queue, size_t at, void* item) {
  for (; at > 1 && lf_pqueue_compare(queue, queue->d[at / 2], item) > 0; at /= 2) {
    queue->setpos(queue->d[at] = queue->d[at / 2], at);
  }
  for (size_t child; (child = 2 * at) < queue->size; at = child) {
    child += child + 1 < queue->size &&
             lf_pqueue_compare(queue, queue->d[child], queue->d[child + 1]) > 0;
    if (lf_pqueue_compare(queue, item, queue->d[child]) <= 0) {
      break;
    }
    queue->setpos(queue->d[at] = queue->d[child], at);
  }
  queue->setpos(queue->d[at] = item, at);
}

static inline void* lf_pqueue_take(pqueue_t* queue, size_t at) {
  void* item = queue->d[at];
  if (at < --queue->size) {
    lf_pqueue_settle(queue, at, queue->d[queue->size]);
  }
  return item;
}

static inline void* lf_pqueue_find(pqueue_t* queue, size_t at, void* like, pqueue_eq_elem_f equal) {
  int order = at < queue->size ? lf_pqueue_compare(queue, queue->d[at], like) : 1;
  if (order > 0) {
    return NULL;
  }
  if (order == 0 && (!equal || equal(queue->d[at], like))) {
    return queue->d[at];
  }
  void* found = lf_pqueue_find(queue, 2 * at, like, equal);
  return found ? found : lf_pqueue_find(queue, 2 * at + 1, like, equal);
}

static inline pqueue_t* pqueue_init(size_t capacity, pqueue_cmp_pri_f compare,
                                    pqueue_get_pri_f get_priority, pqueue_get_pos_f get_position,
                                    pqueue_set_pos_f set_position, pqueue_eq_elem_f equal,
                                    pqueue_print_entry_f print) {
  pqueue_t empty = {1, 0, compare, get_priority, get_position, set_position, equal, print, NULL};
  pqueue_t* queue = (pqueue_t*)malloc(sizeof empty);
  LF_TEST(queue, "there is no memory left for a priority queue");
  *queue = empty;
  lf_pqueue_reserve(queue, capacity + 1);
  return queue;
}

/* The items are not freed. */
static inline void pqueue_free(pqueue_t* queue) {
  free(queue->d);
  free(queue);
}

static inline size_t pqueue_size(pqueue_t* queue) { return queue ? queue->size - 1 : 0; }

/* Returns 0. */
static inline int pqueue_insert(pqueue_t* queue, void* item) {
  if (queue->size == queue->avail) {
    lf_pqueue_reserve(queue, 2 * queue->avail);
  }
  lf_pqueue_settle(queue, queue->size++, item);
  return 0;
}

/* These two give null if the queue is empty. */
static inline void* pqueue_peek(pqueue_t* queue) { return pqueue_size(queue) ? queue->d[1] : NULL; }

static inline void* pqueue_pop(pqueue_t* queue) {
  return pqueue_size(queue) ? lf_pqueue_take(queue, 1) : NULL;
}

/* Returns 0, or 1 if the item is not in the queue. */
static inline int pqueue_remove(pqueue_t* queue, void* item) {
  size_t at = queue->getpos(item);
  if (at == 0 || at >= queue->size || queue->d[at] != item) {
    return 1;
  }
  lf_pqueue_take(queue, at);
  return 0;
}

static inline void pqueue_empty_into(pqueue_t** to, pqueue_t** from) {
  while (pqueue_size(*from)) {
    pqueue_insert(*to, pqueue_pop(*from));
  }
}

/* These two give null if there is no such item. */
static inline void* pqueue_find_same_priority(pqueue_t* queue, void* like) {
  return lf_pqueue_find(queue, 1, like, NULL);
}

static inline void* pqueue_find_equal_same_priority(pqueue_t* queue, void* like) {
  return lf_pqueue_find(queue, 1, like, queue->eqelem);
}

static inline int pqueue_is_valid(pqueue_t* queue) {
  size_t at = 2;
  while (at < queue->size && lf_pqueue_compare(queue, queue->d[at / 2], queue->d[at]) <= 0) {
    at++;
  }
  return at >= queue->size;
}

/* Prints the items as they lie in the heap, with the queue's own function if `print` is null. */
static inline void pqueue_dump(pqueue_t* queue, pqueue_print_entry_f print) {
  for (size_t at = 1; at < queue->size; at++) {
    (print ? print : queue->prt)(queue->d[at]);
  }
}

static inline void lf_pqueue_keep_position(LF_UNUSED void* item, LF_UNUSED size_t position) {}

/* The same, in the order in which they would come out. */
static inline void pqueue_print(pqueue_t* queue, pqueue_print_entry_f print) {
  pqueue_t* copy = pqueue_init(queue->size, queue->cmppri, queue->getpri, NULL,
                               lf_pqueue_keep_position, NULL, NULL);
  for (size_t at = 1; at < queue->size; at++) {
    pqueue_insert(copy, queue->d[at]);
  }
  while (pqueue_size(copy)) {
    (print ? print : queue->prt)(pqueue_pop(copy));
  }
  pqueue_free(copy);
}

#endif
