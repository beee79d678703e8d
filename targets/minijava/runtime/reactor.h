// Between a reactor's ports and a MiniJava object.
#ifndef LF_MINIJAVA_H
#define LF_MINIJAVA_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
#define MINIJAVA_EXTERN extern "C"
#else
#define MINIJAVA_EXTERN extern
#endif

// The collector's `%Heap`.
typedef struct {
  void *next, *limit, *space;
  int64_t space_bytes;
  void* spare;
  int64_t spare_bytes;
} MiniJavaHeap;

typedef struct {
  int32_t tag, length;
  char items[];
} MiniJavaArray;

// The first root is the object. The others hold arrays until their method is called.
typedef struct {
  void* before;
  int64_t count;
  void* roots[];
} MiniJavaFrame;

// An input's latest value. It is outside the heap, since a method may change the array it is given.
typedef struct {
  bool is_known;
  int32_t value;  // Or the array's length.
  void* items;
} MiniJavaInput;

// What the LLVM IR of each imported class exports, beside its methods.
typedef struct {
  void (*enter)(MiniJavaHeap*, MiniJavaFrame*);
  void (*leave)(MiniJavaHeap*);
  void* (*new_state)(void);
  MiniJavaArray* (*new_array)(int32_t length, int64_t bytes_each, int32_t line);
} MiniJavaClass;

typedef struct {
  const MiniJavaClass* code;
  MiniJavaHeap heap;
  MiniJavaFrame* frame;
  size_t input_count;
  MiniJavaInput inputs[];
} MiniJava;

static inline void* minijava_checked(void* memory) {
  if (!memory) lfrt_fail("Out of memory");
  return memory;
}

static inline void minijava_enter(MiniJava* java) { java->code->enter(&java->heap, java->frame); }

static inline void minijava_leave(MiniJava* java) { java->code->leave(&java->heap); }

static inline MiniJava* minijava_create(const MiniJavaClass* code, size_t inputs, size_t roots) {
  MiniJava* java =
      (MiniJava*)minijava_checked(calloc(1, sizeof(MiniJava) + inputs * sizeof(MiniJavaInput)));
  java->code = code;
  java->input_count = inputs;
  java->frame =
      (MiniJavaFrame*)minijava_checked(calloc(1, sizeof(MiniJavaFrame) + roots * sizeof(void*)));
  java->frame->count = roots;
  minijava_enter(java);
  java->frame->roots[0] = code->new_state();
  minijava_leave(java);
  return java;
}

// There is none before the first start.
static inline void minijava_destroy(MiniJava* java) {
  if (!java) return;
  for (size_t input = 0; input < java->input_count; input++) free(java->inputs[input].items);
  free(java->heap.space);
  free(java->heap.spare);
  free(java->frame);
  free(java);
}

static inline void minijava_set_field(MiniJava* java, size_t offset, const void* value,
                                      size_t bytes) {
  memcpy((char*)java->frame->roots[0] + offset, value, bytes);
}

static inline void minijava_keep(MiniJava* java, size_t input, int32_t value) {
  java->inputs[input].is_known = true;
  java->inputs[input].value = value;
}

static inline void minijava_keep_array(MiniJava* java, size_t input, const void* items,
                                       size_t length, size_t bytes_each) {
  if (length > INT32_MAX) lfrt_fail("An array of MiniJava can have at most 2147483647 elements");
  minijava_keep(java, input, length);
  if (length == 0) return;
  void** kept = &java->inputs[input].items;
  *kept = minijava_checked(realloc(*kept, length * bytes_each));
  memcpy(*kept, items, length * bytes_each);
}

static inline bool minijava_knows(const MiniJava* java, size_t first, size_t count) {
  for (size_t input = first; input < first + count; input++) {
    if (!java->inputs[input].is_known) return false;
  }
  return true;
}

static inline void minijava_lend_array(MiniJava* java, size_t input, size_t root, size_t bytes_each,
                                       int32_t line) {
  const MiniJavaInput* kept = &java->inputs[input];
  MiniJavaArray* array = java->code->new_array(kept->value, bytes_each, line);
  if (kept->value > 0) memcpy(array->items, kept->items, kept->value * bytes_each);
  java->frame->roots[root] = array;
}

// For a port to take over.
static inline void* minijava_copy(const MiniJavaArray* array, size_t bytes_each) {
  const size_t bytes = array->length * bytes_each;
  return memcpy(minijava_checked(malloc(bytes + 1)), array->items, bytes);
}

#endif
