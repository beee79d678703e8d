/* Messages to values. A first pass, with nowhere to store, checks the message and finds how much
 * memory the value needs. The second then cannot fail. */
#include "lf_internal.h"

static const char TOO_SHORT[] = "the message is shorter than its type needs";
static const char TOO_LONG[] = "the message is longer than its type allows";

typedef struct {
  const lfrt_part* part;
  /* In that part. */
  size_t offset;
  /* In all parts. */
  size_t left;
  /* Whether the value may be in blocks, where it cannot be changed. */
  bool may_share;
  lf_builder_t builder;
  const char* error;
} input_t;

static input_t input_of(const lfrt_part* parts, size_t count, bool may_share) {
  input_t input = {.part = parts, .may_share = may_share};
  for (size_t i = 0; i < count; i++) {
    input.left += parts[i].size;
  }
  return input;
}

static void refuse(input_t* input, const char* error) {
  input->error = input->error ? input->error : error;
}

/* Whether `size` bytes follow, and are not none. If so, the first is in the current part. */
static bool has_bytes(input_t* input, size_t size) {
  if (input->error || size > input->left) {
    refuse(input, TOO_SHORT);
    return false;
  }
  for (; size > 0 && input->offset == input->part->size; input->offset = 0) {
    input->part++;
  }
  return size > 0;
}

typedef const char* judge_t(const uint8_t* bytes, size_t size);

/* Copies bytes, unless `to` is null. `judge`, if there is one, gives the reason to refuse some. */
static inline void take(input_t* input, void* to, size_t size, judge_t* judge) {
  for (size_t done = 0, piece; has_bytes(input, size - done); done += piece) {
    const uint8_t* bytes = input->part->bytes + input->offset;
    piece = input->part->size - input->offset;
    piece = piece < size - done ? piece : size - done;
    input->offset += piece;
    input->left -= piece;
    if (to) {
      memcpy((char*)to + done, bytes, piece);
    }
    input->error = judge ? judge(bytes, piece) : NULL;
  }
}

static const char* judge_bools(const uint8_t* bytes, size_t size) {
  uint8_t all = 0;
  for (size_t i = 0; i < size; i++) {
    all |= bytes[i];
  }
  return all > 1 ? "a `bool` is neither 0 nor 1" : NULL;
}

static const char* judge_text(const uint8_t* bytes, size_t size) {
  return memchr(bytes, '\0', size) ? "the string has a NUL inside it, which C cannot hold" : NULL;
}

static size_t take_count(input_t* input) {
  uint64_t count = 0;
  take(input, &count, sizeof count, NULL);
  /* Every item takes a byte or more. */
  if (count > input->left) {
    refuse(input, TOO_SHORT);
    return 0;
  }
  return count;
}

/* If the next bytes can stay where they are, has the value hold their block and returns them. */
static void* keep_in_place(input_t* input, size_t size, size_t item_size) {
  if (!input->may_share || !has_bytes(input, size)) {
    return NULL;
  }
  const lfrt_part* part = input->part;
  /* An alignment divides the size, and no block has more than that of a tensor. */
  size_t align = (item_size | LF_TENSOR_ALIGN) & -(item_size | LF_TENSOR_ALIGN);
  if (!part->block || input->offset > 0 || part->size != size || (uintptr_t)part->bytes % align) {
    return NULL;
  }
  /* Any other block could be written by mistake, and would be copied when it is passed on. */
  lfrt_block* block = lfrt_block_find(LF_FEDERATE, part->bytes, size);
  if (!block) {
    return NULL;
  }
  const void* view = lfrt_block_view(block, part->bytes);
  lf_add_holding(&input->builder, lfrt_block_release, block, size);
  lfrt_block_release(input->builder.heap ? NULL : block);
  return (void*)view;
}

static void take_values(input_t* input, const lf_layout_t* layout, char* values, size_t count);

/* Returns where the value has the items of a list or a tensor. */
static const void* take_items(input_t* input, const lf_layout_t* layout, size_t count) {
  const lf_layout_t* item = layout->item;
  size_t size = lf_times(count, item->size);
  void* kept = item->traits & LF_PACKED ? keep_in_place(input, size, item->size) : NULL;
  if (input->error) {
    return NULL;
  }
  if (kept && input->builder.heap) {
    take(input, NULL, size, NULL);
    return kept;
  }
  lfrt_block* block = NULL;
  char* items = kept ? NULL : lf_reserve_items(&input->builder, layout, size, input->may_share, &block);
  take_values(input, item, items, count);
  return block ? lfrt_block_view(block, items) : items;
}

static void take_string(input_t* input, char* place) {
  size_t length = take_count(input);
  char* text = lf_reserve(&input->builder, length + 1, 1);
  take(input, text, length, place ? NULL : judge_text);
  if (place) {
    text[length] = '\0';
    memcpy(place, &text, sizeof text);
  }
}

static void take_tensor(input_t* input, const lf_layout_t* layout, char* place) {
  size_t shape[LF_MOST_DIMENSIONS] = {0};
  for (size_t i = 0; i < layout->count; i++) {
    uint64_t size = 0;
    take(input, &size, sizeof size, NULL);
    shape[i] = size;
  }
  if (!lf_accepts_shape(layout, shape)) {
    refuse(input, "a tensor has a shape that its type does not allow");
  }
  size_t count = lf_size_of_shape(shape, layout->count, 1);
  if (!layout->device && lf_times(count, layout->item->size) > input->left) {
    refuse(input, TOO_SHORT);
  }
  const void* data = layout->device ? NULL : take_items(input, layout, count);
  if (place) {
    memcpy(place, &data, sizeof data);
    memcpy(lf_shape_of(place), shape, layout->count * sizeof *shape);
  }
}

static void take_optional(input_t* input, const lf_layout_t* layout, char* place) {
  uint8_t has_value = 0;
  take(input, &has_value, sizeof has_value, NULL);
  if (has_value > 1) {
    refuse(input, "an optional starts with neither 0 nor 1");
  }
  if (place) {
    memset(place, 0, has_value ? lf_offset_of_value(layout) : layout->size);
    *place = (char)has_value;
  }
  if (has_value) {
    take_values(input, layout->item, place ? place + lf_offset_of_value(layout) : NULL, 1);
  }
}

static void take_values(input_t* input, const lf_layout_t* layout, char* values, size_t count) {
  bool needs_check = !values && layout->traits & (LF_WITH_BOOLS | LF_WITH_ENUMS);
  if (layout->kind == LF_BOOL || (layout->traits & LF_PACKED && !needs_check)) {
    take(input, values, lf_times(count, layout->size), needs_check ? judge_bools : NULL);
    return;
  }
  for (size_t i = 0; i < count && !input->error; i++) {
    char* place = values ? values + i * layout->size : NULL;
    if (layout->kind == LF_ENUM) {
      uint32_t variant = 0;
      take(input, &variant, sizeof variant, NULL);
      refuse(input, variant < layout->count ? NULL : "a number is no variant of its enum");
    } else if (layout->kind == LF_STRING) {
      take_string(input, place);
    } else if (layout->kind == LF_ARRAY) {
      take_values(input, layout->item, place, layout->count);
    } else if (layout->kind == LF_LIST) {
      size_t length = take_count(input);
      lf_any_list_t list = {(void*)take_items(input, layout, length), length};
      if (place) {
        memcpy(place, &list, sizeof list);
      }
    } else if (layout->kind == LF_TENSOR) {
      take_tensor(input, layout, place);
    } else if (layout->kind == LF_OPTIONAL) {
      take_optional(input, layout, place);
    } else {
      for (const lf_field_t* field = layout->fields; field < layout->fields + layout->count;
           field++) {
        take_values(input, field->layout, place ? place + field->offset : NULL, 1);
      }
    }
  }
}

/* Reads the whole message as one value, into `place` or else to the start of the builder's heap. */
static const char* take_message(input_t* input, const lf_layout_t* layout, void* place) {
  size_t head = place ? 0 : layout->size;
  input_t first = *input;
  lf_reserve(&first.builder, head, 1);
  take_values(&first, layout, NULL, 1);
  if (first.error || first.left > 0) {
    return first.error ? first.error : TOO_LONG;
  }
  if (head > 0 || layout->traits & LF_WITH_POINTERS) {
    input->builder = first.builder;
    lf_start_building(&input->builder);
  }
  take_values(input, layout, place ? place : lf_reserve(&input->builder, head, 1), 1);
  return NULL;
}

const char* lf_decode_value(const lf_layout_t* layout, const lfrt_part* parts, size_t count,
                            lfrt_token** token) {
  input_t input = input_of(parts, count, true);
  const char* error = take_message(&input, layout, NULL);
  *token = error ? NULL : lf_built_token(&input.builder, input.builder.heap, 1, layout->size);
  return error;
}

bool lf_read_argument(const lfrt_argument* argument, const lf_layout_t* layout, size_t least,
                      void* place) {
  if (!argument) {
    return false;
  }
  const lfrt_part whole = {argument->bytes, argument->size, NULL};
  input_t input = input_of(&whole, 1, false);
  lf_any_list_t list;
  const char* error = take_message(&input, layout, layout->kind == LF_LIST ? &list : place);
  if (error) {
    lf_print_error_and_exit("%s: cannot use `%s`: %s", argument->flag, argument->text, error);
  }
  if (input.builder.heap) {
    lfrt_on_destroy(LF_FEDERATE, free, input.builder.heap);
  }
  if (layout->kind != LF_LIST) {
    return true;
  }
  /* A parameter that is a list is only a pointer. */
  if (list.length < least) {
    lf_print_error_and_exit("%s: cannot use `%s`: C cannot tell the length of a list, so this one "
                            "needs at least the %zu items of its default",
                            argument->flag, argument->text, least);
  }
  list.value = list.length > 0 ? list.value : NULL;
  memcpy(place, &list.value, sizeof list.value);
  return true;
}

static const char* decode_inline(lfrt_slot* slot, const lfrt_part* parts, size_t count) {
  const lf_type_info_t* info = lf_type_info(slot);
  lf_token_t* token = NULL;
  input_t input = input_of(parts, count, true);
  const char* error = info->layout->traits & LF_WITH_POINTERS
                          ? lf_decode_value(info->layout, parts, count, &token)
                          : take_message(&input, info->layout, lf_slot_value(slot));
  if (error) {
    return error;
  }
  if (token) {
    memcpy(lf_slot_value(slot), token->value, info->layout->size);
  }
  slot->length = info->fixed_length;
  lf_hold_token(slot, token);
  return NULL;
}

/* For a list or a string. */
static const char* decode_pointer(lfrt_slot* slot, input_t input) {
  const lf_type_info_t* info = lf_type_info(slot);
  lf_any_list_t list = {NULL, 0};
  const char* error = take_message(&input, info->layout, &list);
  if (error) {
    return error;
  }
  size_t length = lf_is_text(info) ? input.builder.used : list.length;
  lf_store_pointer(slot, length > 0 ? list.value : NULL, length);
  lf_hold_token(slot, lf_built_token(&input.builder, list.value, length, info->element_size));
  return NULL;
}

static const char* decode_native(lfrt_slot* slot, input_t input) {
  const lf_type_info_t* info = lf_type_info(slot);
  size_t size = input.left;
  if (info->storage == LF_INLINE) {
    if (size != slot->lfrt_type->size) {
      return size < slot->lfrt_type->size ? TOO_SHORT : TOO_LONG;
    }
    take(&input, lf_slot_value(slot), size, NULL);
    slot->length = info->fixed_length;
    return NULL;
  }
  if (info->element_size == 0 || size % info->element_size != 0) {
    return "the message is not a whole number of elements";
  }
  size_t length = size / info->element_size;
  char* elements = NULL;
  if (size >= LFRT_LEAST_SHARED && !lf_is_text(info)) {
    const lf_layout_t item = {.kind = LF_NUMBER, .traits = LF_PACKED, .size = info->element_size};
    const lf_layout_t list = {.kind = LF_LIST, .item = &item};
    input_t first = input;
    take_items(&first, &list, length);
    input.builder = first.builder;
    lf_start_building(&input.builder);
    elements = (char*)take_items(&input, &list, length);
  } else if (size > 0) {
    /* Text that was sent without its terminator gets one. */
    elements = lf_malloc(size + 1);
    take(&input, elements, size, NULL);
    elements[size] = '\0';
  }
  lf_store_pointer(slot, elements, length);
  lf_hold_token(slot, lf_built_token(&input.builder, elements, length, info->element_size));
  return NULL;
}

const char* lf_decode(lfrt_slot* slot, uint32_t encoding, const lfrt_part* parts, size_t count) {
  const lf_type_info_t* info = lf_type_info(slot);
  if (encoding != LFRT_NATIVE && info->storage == LF_INLINE) {
    /* Most messages are only numbers, of which any bytes are a value. */
    if (info->layout->traits == LF_PACKED && count == 1 && parts->size == info->layout->size) {
      memcpy(lf_slot_value(slot), parts->bytes, parts->size);
      slot->length = info->fixed_length;
      return NULL;
    }
    return decode_inline(slot, parts, count);
  }
  input_t input = input_of(parts, count, true);
  return encoding == LFRT_NATIVE ? decode_native(slot, input) : decode_pointer(slot, input);
}

const char* lf_decode_payload(lfrt_slot* slot, uint32_t encoding, const lfrt_part* parts,
                              size_t count) {
  const char* error = lf_decode(slot, encoding, parts, count);
  const lf_type_info_t* info = lf_type_info(slot);
  if (error || info->storage != LF_INLINE) {
    return error;
  }
  slot->length = info->fixed_length ? info->fixed_length : 1;
  if (info->needs_token && !info->copies) {
    size_t size = slot->lfrt_type->size;
    lf_hold_token(slot, lf_token_of(memcpy(lf_malloc(size), lf_slot_value(slot), size), 1, size));
  }
  return NULL;
}
