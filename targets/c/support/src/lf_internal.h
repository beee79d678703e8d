/* What the files of the support library share. */
#ifndef LF_INTERNAL_H
#define LF_INTERNAL_H

#include <stdlib.h>
#include <string.h>

#include "lf_loans.h"
#include "lf_print.h"

enum {
  /* What DLPack asks for, and blocks have. */
  LF_TENSOR_ALIGN = 256,
  LF_LARGEST_BLOCK = 1 << 30,
  /* The traits of a type that C lets hold what LF does not. */
  LF_CHECKED = LF_WITH_ENUMS | LF_WITH_TENSORS
};

/* Fails the federate if memory runs out. */
void* lf_malloc(size_t size);

/* SIZE_MAX if the product is more. */
static inline size_t lf_times(size_t one, size_t other) {
  size_t product;
  return __builtin_mul_overflow(one, other, &product) ? SIZE_MAX : product;
}

/* ---- Values ---- */

/* The pointer with which a string, a list or a tensor starts. */
static inline void* lf_pointer_at(const void* value) {
  void* pointer;
  memcpy(&pointer, value, sizeof pointer);
  return pointer;
}

static inline size_t lf_length_of(const lf_any_list_t* list) {
  return list->value ? list->length : 0;
}

/* The bytes that a list or a tensor points to. */
static inline size_t lf_size_of_items(const lf_layout_t* layout, const void* value) {
  return layout->kind == LF_LIST
             ? lf_times(lf_length_of(value), layout->item->size)
             : lf_size_of_shape(lf_shape_of(value), layout->count, layout->item->size);
}

static inline size_t lf_offset_of_value(const lf_layout_t* optional) {
  return optional->size - optional->item->size;
}

/* A slot keeps the length of a list apart from its pointer. This joins them in `list`. */
static inline const void* lf_as_in_layout(const lf_type_info_t* info, const void* value,
                                          size_t length, lf_any_list_t* list) {
  if (info->storage == LF_INLINE) {
    return value;
  }
  *list = (lf_any_list_t){lf_pointer_at(value), length};
  return list;
}

bool lf_accepts_shape(const lf_layout_t* tensor, const size_t* shape);
/* As lf_check_shape, for a whole tensor. */
size_t lf_check_tensor(const lfrt_slot* slot, const lf_layout_t* layout, const void* tensor);

static inline bool lf_is_checked(const lf_type_info_t* info) {
  return info->layout && info->layout->traits & LF_CHECKED;
}

/* Fails the federate unless the inline bytes and the length are a value of the slot's type. */
void lf_check_value(const lfrt_slot* slot, const void* value, size_t length);

/* ---- Building a value ----
 * The same calls are made twice. Before lf_start_building they only count, and return null. */

typedef struct {
  char* heap;
  size_t used;
  size_t holding_count;
  lf_holdings_t* holdings;
  size_t held_size;
} lf_builder_t;

/* Whether it is worth having these bytes of a list or a tensor in a block. */
static inline bool lf_is_for_block(const lf_layout_t* layout, size_t size) {
  return size >= LFRT_LEAST_SHARED && size <= LF_LARGEST_BLOCK &&
         !(layout->item->traits & LF_WITH_POINTERS);
}

/* The first is at the start of the heap. Each is aligned for any portable type. */
void* lf_reserve(lf_builder_t* builder, size_t size, size_t align);
/* Room for the items of a list or a tensor, and the new block that it is in, if any. */
void* lf_reserve_items(lf_builder_t* builder, const lf_layout_t* layout, size_t size,
                       bool may_share, lfrt_block** block);
/* Takes over a reference to something of `size` bytes. */
void lf_add_holding(lf_builder_t* builder, void (*release)(void*), void* held, size_t size);
void lf_start_building(lf_builder_t* builder);
/* It owns all that was built. Unless there are holdings, `value` is the start of the heap. */
lf_token_t* lf_built_token(const lf_builder_t* builder, void* value, size_t length,
                           size_t element_size);

/* ---- Copies ---- */

/* Which items a copy may have in memory that others read too. */
typedef enum { LF_SHARE_ALL, LF_SHARE_TENSORS_AND_LOANS, LF_SHARE_NOTHING } lf_sharing_t;

/* A token for a copy of `count` values, which owns all that they point to. Errors name `slot`. */
lf_token_t* lf_deep_copy(const lfrt_slot* slot, const lf_layout_t* layout, const void* values,
                         size_t count, lf_sharing_t sharing);
/* A token that shares the loan in which the items lie, or null if there is none. */
lf_token_t* lf_token_for_loan(const lfrt_slot* slot, void* items, size_t length, size_t item_size);
__attribute__((noreturn)) void lf_refuse_loan_of_pointers(const lfrt_slot* port);

/* These point a value at the addresses where its blocks can only be read. */
void lf_seal_token(const lf_type_info_t* info, lf_token_t* token);
void lf_seal_port(lfrt_slot* port);

/* What a thread's reaction holds until it ends. */
typedef struct {
  struct lf_held_t* newest;
  /* A tree of <search.h>. */
  void* loans;
  bool takes_loans;
} lf_reaction_t;

/* Returns the thread's, and puts `other` in its place. */
lf_reaction_t lf_swap_reaction(lf_reaction_t other);

/* ---- Slots ---- */

/* The value of a slot that holds a pointer. */
static inline void* lf_slot_pointer(const lfrt_slot* slot) {
  return lf_pointer_at(lf_slot_value(slot));
}

static inline void lf_store_pointer(lfrt_slot* slot, void* pointer, size_t length) {
  memcpy(lf_slot_value(slot), &pointer, sizeof pointer);
  slot->length = length;
}

static inline bool lf_is_text(const lf_type_info_t* info) {
  return info->layout && info->layout->kind == LF_STRING;
}

/* Whether the slot's pointer is to text whose end only its terminator tells. */
static inline bool lf_ends_at_terminator(const lfrt_slot* slot) {
  const lf_token_t* token = slot->token;
  bool has_extent = token && token->element_size && token->value == lf_slot_pointer(slot);
  return lf_is_text(lf_type_info(slot)) && !has_extent;
}

static inline bool lf_token_holds_value(const lfrt_slot* slot) {
  return slot->token && slot->token->value == lf_slot_pointer(slot);
}

/* A token for memory from malloc. An element size of 0 says that the extent is not known: for
 * text, that it reaches to the terminator. */
lf_token_t* lf_token_of(void* value, size_t length, size_t element_size);

/* A token for a copy of what a slot holds, which the slot must have a token for. */
lf_token_t* lf_copy_token(const lfrt_slot* slot);

/* Copies a whole value into a slot. */
void lf_assign(lfrt_slot* slot, const void* value);

#endif
