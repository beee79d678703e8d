#include "deque.h"

#include "lf_print.h"

static void** place(deque_t* queue, size_t position) {
  return &queue->items[(queue->first + position) % queue->capacity];
}

static void make_room(deque_t* queue) {
  if (queue->size < queue->capacity) {
    return;
  }
  deque_t larger = {.capacity = 2 * queue->size + 8, .size = queue->size};
  larger.items = (void**)calloc(larger.capacity, sizeof(void*));
  LF_TEST(larger.items, "there is no memory left for a deque");
  for (size_t position = 0; position < queue->size; position++) {
    larger.items[position] = *place(queue, position);
  }
  free(queue->items);
  *queue = larger;
}

static void* shrink(deque_t* queue, void* removed) {
  if (queue->size > 0 && --queue->size == 0) {
    free(queue->items);
    deque_initialize(queue);
  }
  return removed;
}

void deque_initialize(deque_t* queue) { *queue = (deque_t){NULL, 0, 0, 0}; }

bool deque_is_empty(deque_t* queue) { return deque_size(queue) == 0; }

size_t deque_size(deque_t* queue) { return queue ? queue->size : 0; }

void deque_push_front(deque_t* queue, void* item) {
  make_room(queue);
  queue->first = (queue->first + queue->capacity - 1) % queue->capacity;
  queue->size++;
  *place(queue, 0) = item;
}

void deque_push_back(deque_t* queue, void* item) {
  make_room(queue);
  *place(queue, queue->size++) = item;
}

void* deque_pop_front(deque_t* queue) {
  void* item = deque_peek_front(queue);
  queue->first += queue->size > 0;
  return shrink(queue, item);
}

void* deque_pop_back(deque_t* queue) { return shrink(queue, deque_peek_back(queue)); }

void* deque_peek_front(deque_t* queue) { return deque_is_empty(queue) ? NULL : *place(queue, 0); }

void* deque_peek_back(deque_t* queue) {
  return deque_is_empty(queue) ? NULL : *place(queue, queue->size - 1);
}
