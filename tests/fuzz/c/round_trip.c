/* Decodes a message into a slot, copies the value and encodes it again, with stand-ins for what the
 * codec calls. */
#include "lf_internal.h"

/* ---- Stand-ins ---- */

lfrt_module lf_this_module;

struct lfrt_writer {
  uint8_t* bytes;
  size_t size;
};

struct lfrt_block {
  lfrt_block* older;
  size_t references, size;
  uint8_t* bytes;
};

static _Thread_local size_t allocated;
static _Thread_local lfrt_block* newest_block;

void* lf_malloc(size_t size) {
  allocated += size;
  return malloc(size);
}

lfrt_block* lfrt_block_new(LF_UNUSED const lfrt_federate* federate, size_t size, void** bytes) {
  lfrt_block* block = malloc(sizeof *block);
  *block = (lfrt_block){newest_block, 1, size, *bytes = lf_malloc(size)};
  return newest_block = block;
}

lfrt_block* lfrt_block_find(LF_UNUSED const lfrt_federate* federate, const void* bytes, size_t size) {
  for (lfrt_block* block = newest_block; block; block = block->older) {
    size_t offset = (uintptr_t)bytes - (uintptr_t)block->bytes;
    if (offset < block->size && size <= block->size - offset) {
      block->references++;
      return block;
    }
  }
  return NULL;
}

const void* lfrt_block_view(LF_UNUSED const lfrt_block* block, const void* byte) { return byte; }

void lfrt_block_retain(const lfrt_block* block) { ((lfrt_block*)block)->references++; }

void lfrt_block_release(void* released) {
  lfrt_block *block = released, **link = &newest_block;
  if (!block || --block->references > 0) {
    return;
  }
  while (*link != block) {
    link = &(*link)->older;
  }
  *link = block->older;
  free(block->bytes);
  free(block);
}

uint8_t* lfrt_write(lfrt_writer* writer, size_t size) {
  writer->size += size;
  writer->bytes = realloc(writer->bytes, writer->size + 1);
  return writer->bytes + writer->size - size;
}

void lfrt_write_items(lfrt_writer* writer, const void* items, size_t size,
                      LF_UNUSED const lfrt_block* block) {
  memcpy(lfrt_write(writer, size), items, size);
}

lf_token_t* lf_token_of(void* value, size_t length, size_t element_size) {
  lf_token_t* token = malloc(sizeof *token);
  *token = (lf_token_t){value, length, .destructor = free, .element_size = element_size};
  return token;
}

void lf_hold_token(lfrt_slot* slot, lf_token_t* token) {
  lf_token_t* old = slot->token;
  if (old) {
    old->destructor(old->owner ? old->owner : old->value);
    free(old);
  }
  slot->token = token;
}

lf_token_t* lf_find_loan(LF_UNUSED const void* address) { return NULL; }

/* No message may lead to these. */
void lf_print_error_and_exit(LF_UNUSED const char* format, ...) { abort(); }
void lf_refuse_loan_of_pointers(LF_UNUSED const lfrt_slot* port) { abort(); }
const char* lfrt_slot_name(LF_UNUSED const lfrt_slot* slot) { abort(); }
void lfrt_token_retain(LF_UNUSED lfrt_token* token) { abort(); }
void lfrt_token_release(LF_UNUSED lfrt_token* token) { abort(); }
void lfrt_on_destroy(LF_UNUSED const lfrt_federate* federate, LF_UNUSED void (*cleanup)(void*),
                     LF_UNUSED void* data) {
  abort();
}

/* ---- What Rust calls ---- */

bool has_blocks(void) { return newest_block != NULL; }

size_t take_allocated(void) {
  size_t size = allocated;
  allocated = 0;
  return size;
}

typedef struct {
  const uint8_t* bytes;
  size_t size;
  /* From the start of its memory. */
  size_t offset;
  bool has_block;
} piece_t;

typedef struct {
  size_t allocated;
  bool is_accepted;
  bool encodes_back;
  bool is_in_place;
  bool leaves_blocks;
} outcome_t;

static lf_type_info_t info_of(const lf_layout_t* layout) {
  lf_type_info_t info = {.storage = LF_INLINE, .element_size = layout->size, .layout = layout};
  if (layout->kind == LF_STRING || layout->kind == LF_LIST) {
    info.storage = LF_OWNED;
    info.element_size = layout->item ? layout->item->size : 1;
  } else if (layout->kind == LF_ARRAY) {
    info.fixed_length = layout->count;
  }
  return info;
}

/* Gives the slot a copy of its value, as lf_set would, and lets the original go. */
static void replace_with_copy(lfrt_slot* slot, lf_sharing_t sharing) {
  const lf_type_info_t* info = lf_type_info(slot);
  lf_any_list_t list;
  const void* value = lf_as_in_layout(info, lf_slot_value(slot), slot->length, &list);
  lf_token_t* copy = lf_deep_copy(slot, info->layout, value, 1, sharing);
  memcpy(lf_slot_value(slot), copy->value, slot->lfrt_type->size);
  lf_hold_token(slot, copy);
}

outcome_t round_trip(const lf_layout_t* layout, bool is_native, const piece_t* pieces, size_t count,
                     unsigned sharing) {
  uint32_t encoding = is_native ? LFRT_NATIVE : LFRT_PORTABLE;
  lf_type_info_t info = info_of(layout);
  size_t inline_size = info.storage == LF_INLINE ? layout->size : sizeof(void*);
  lfrt_type type = {.size = inline_size, .align = _Alignof(lfrt_slot), .data = &info};
  /* Each has memory that ends where it does, so that the sanitizer sees one byte too many. */
  lfrt_slot* slot = calloc(1, sizeof *slot + inline_size);
  lfrt_part* parts = malloc(count * sizeof *parts);
  lfrt_block* blocks[count];
  for (size_t i = 0; i < count; i++) {
    void* memory;
    blocks[i] = lfrt_block_new(NULL, pieces[i].offset + pieces[i].size, &memory);
    const uint8_t* bytes = memcpy((char*)memory + pieces[i].offset, pieces[i].bytes, pieces[i].size);
    parts[i] = (lfrt_part){bytes, pieces[i].size, pieces[i].has_block ? blocks[i] : NULL};
  }
  slot->lfrt_type = &type;

  allocated = 0;
  bool is_accepted = !lf_decode(slot, encoding, parts, count);
  outcome_t outcome = {.allocated = allocated, .is_accepted = is_accepted};
  /* A value outlasts its message. */
  free(parts);
  for (size_t i = 0; i < count; i++) {
    outcome.is_in_place |= blocks[i]->references > 1;
    lfrt_block_release(blocks[i]);
  }

  if (is_accepted && !is_native) {
    lf_check_value(slot, lf_slot_value(slot), slot->length);
    if (layout->kind != LF_STRING) {
      replace_with_copy(slot, sharing);
    }
  }
  lfrt_writer writer = {NULL, 0};
  outcome.encodes_back = is_accepted && !lf_encode(slot, encoding, &writer);
  size_t at = 0;
  for (size_t i = 0; i < count && outcome.encodes_back; at += pieces[i++].size) {
    size_t size = pieces[i].size;
    outcome.encodes_back = size == 0 || (size <= writer.size - at &&
                                         memcmp(writer.bytes + at, pieces[i].bytes, size) == 0);
  }
  outcome.encodes_back &= at == writer.size;
  free(writer.bytes);
  lf_hold_token(slot, NULL);
  free(slot);
  outcome.leaves_blocks = has_blocks();
  return outcome;
}
