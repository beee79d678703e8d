/* A priority queue from which the least tag comes out first. */
#ifndef PQUEUE_TAG_H
#define PQUEUE_TAG_H

#include "lf_time.h"
#include "pqueue_base.h"

/* An item of your own has this as its first field. */
typedef struct {
  tag_t tag;
  size_t pos;
  /* Whether the queue frees it when it drops it. */
  int is_dynamic;
} pqueue_tag_element_t;

typedef pqueue_t pqueue_tag_t;

/* A tag is wider than a priority, so an item's priority is its address. */
static inline pqueue_pri_t lf_tagged_priority(void* item) { return (uintptr_t)item; }

static inline pqueue_tag_element_t* lf_tagged(void* item) { return (pqueue_tag_element_t*)item; }

static inline size_t lf_tagged_position(void* item) { return lf_tagged(item)->pos; }

static inline void lf_tagged_move(void* item, size_t position) { lf_tagged(item)->pos = position; }

static inline void lf_tagged_print(void* item) {
  lf_print(PRINTF_TAG, lf_tagged(item)->tag.time, lf_tagged(item)->tag.microstep);
}

static inline int pqueue_tag_compare(pqueue_pri_t first, pqueue_pri_t second) {
  return lf_tag_compare(lf_tagged((void*)(uintptr_t)first)->tag,
                        lf_tagged((void*)(uintptr_t)second)->tag);
}

static inline pqueue_tag_t* pqueue_tag_init_customize(size_t capacity, pqueue_cmp_pri_f compare,
                                                      pqueue_eq_elem_f equal,
                                                      pqueue_print_entry_f print) {
  return pqueue_init(capacity, compare, lf_tagged_priority, lf_tagged_position, lf_tagged_move,
                     equal, print);
}

static inline pqueue_tag_t* pqueue_tag_init(size_t capacity) {
  return pqueue_tag_init_customize(capacity, pqueue_tag_compare, NULL, lf_tagged_print);
}

static inline size_t pqueue_tag_size(pqueue_tag_t* queue) { return pqueue_size(queue); }

static inline int pqueue_tag_insert(pqueue_tag_t* queue, pqueue_tag_element_t* item) {
  return pqueue_insert(queue, item);
}

static inline int pqueue_tag_insert_tag(pqueue_tag_t* queue, tag_t tag) {
  pqueue_tag_element_t* item = lf_tagged(malloc(sizeof *item));
  LF_TEST(item, "there is no memory left for a priority queue");
  item->tag = tag;
  item->is_dynamic = 1;
  return pqueue_insert(queue, item);
}

static inline pqueue_tag_element_t* pqueue_tag_find_with_tag(pqueue_tag_t* queue, tag_t tag) {
  /* A custom comparison may read more than the tag, so it cannot be given a bare one. */
  pqueue_tag_t by_tag = *queue;
  by_tag.cmppri = pqueue_tag_compare;
  pqueue_tag_element_t like = {tag, 0, 0};
  return lf_tagged(pqueue_find_same_priority(&by_tag, &like));
}

static inline pqueue_tag_element_t* pqueue_tag_find_equal_same_tag(pqueue_tag_t* queue,
                                                                   pqueue_tag_element_t* like) {
  return lf_tagged(pqueue_find_equal_same_priority(queue, like));
}

/* Returns 0, or 1 if the tag is there already. */
static inline int pqueue_tag_insert_if_no_match(pqueue_tag_t* queue, tag_t tag) {
  return pqueue_tag_find_with_tag(queue, tag) ? 1 : pqueue_tag_insert_tag(queue, tag);
}

/* An empty queue gives null as an item, and FOREVER_TAG as a tag. */
static inline pqueue_tag_element_t* pqueue_tag_peek(pqueue_tag_t* queue) {
  return lf_tagged(pqueue_peek(queue));
}

static inline pqueue_tag_element_t* pqueue_tag_pop(pqueue_tag_t* queue) {
  return lf_tagged(pqueue_pop(queue));
}

static inline tag_t pqueue_tag_peek_tag(pqueue_tag_t* queue) {
  return pqueue_size(queue) ? pqueue_tag_peek(queue)->tag : FOREVER_TAG;
}

static inline tag_t pqueue_tag_pop_tag(pqueue_tag_t* queue) {
  tag_t tag = pqueue_tag_peek_tag(queue);
  pqueue_tag_element_t* item = pqueue_tag_pop(queue);
  if (item && item->is_dynamic) {
    free(item);
  }
  return tag;
}

static inline void pqueue_tag_remove(pqueue_tag_t* queue, pqueue_tag_element_t* item) {
  pqueue_remove(queue, item);
}

/* Drops the items at `last` too. */
static inline void pqueue_tag_remove_up_to(pqueue_tag_t* queue, tag_t last) {
  while (pqueue_size(queue) && lf_tag_compare(pqueue_tag_peek_tag(queue), last) <= 0) {
    pqueue_tag_pop_tag(queue);
  }
}

static inline void pqueue_tag_free(pqueue_tag_t* queue) {
  pqueue_tag_remove_up_to(queue, FOREVER_TAG);
  pqueue_free(queue);
}

static inline void pqueue_tag_dump(pqueue_tag_t* queue) { pqueue_dump(queue, lf_tagged_print); }

#endif
