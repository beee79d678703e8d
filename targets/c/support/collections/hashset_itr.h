/* Visits the items of a hashset, in no set order. Items may be removed meanwhile, but not added.
 *
 *   hashset_itr_t each = hashset_iterator(set);
 *   while (hashset_iterator_next(each) >= 0) use(hashset_iterator_value(each));
 *   free(each);
 */
#ifndef HASHSET_ITR_H
#define HASHSET_ITR_H

#include "hashset.h"

typedef struct hashset_itr_st {
  hashset_t set;
  int index;
}* hashset_itr_t;

static inline hashset_itr_t hashset_iterator(hashset_t set) {
  hashset_itr_t iterator = (hashset_itr_t)malloc(sizeof *iterator);
  LF_TEST(iterator, "there is no memory left for an iterator");
  iterator->set = set;
  iterator->index = -1;
  return iterator;
}

/* Moves to the next item and returns its position, or -1 if there is none. */
static inline int hashset_iterator_next(hashset_itr_t iterator) {
  for (size_t index = iterator->index + 1; index < iterator->set->capacity; index++) {
    if (lf_hashset_is_item(iterator->set->items[index])) {
      return iterator->index = (int)index;
    }
  }
  return -1;
}

static inline int hashset_iterator_has_next(hashset_itr_t iterator) {
  struct hashset_itr_st ahead = *iterator;
  return hashset_iterator_next(&ahead) >= 0;
}

static inline void* hashset_iterator_value(hashset_itr_t iterator) {
  LF_TEST(iterator->index >= 0, "call hashset_iterator_next first");
  return iterator->set->items[iterator->index];
}

#endif
