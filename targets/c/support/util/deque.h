/* A double-ended queue of pointers. An empty one gives null, and holds no memory. */
#ifndef DEQUE_H
#define DEQUE_H

#include <stdlib.h>

#include "lf_type_info.h"

LF_BEGIN_C

/* A ring. All zeros is an empty queue. */
typedef struct deque_t {
  void** items;
  size_t capacity;
  size_t size;
  size_t first;
} deque_t;

void deque_initialize(deque_t* queue);
bool deque_is_empty(deque_t* queue);
size_t deque_size(deque_t* queue);
void deque_push_front(deque_t* queue, void* item);
void deque_push_back(deque_t* queue, void* item);
void* deque_pop_front(deque_t* queue);
void* deque_pop_back(deque_t* queue);
void* deque_peek_front(deque_t* queue);
void* deque_peek_back(deque_t* queue);

LF_END_C
#endif
