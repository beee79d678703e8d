/* Values to messages. docs/formats.md has the portable format; a native message is the bytes of the
 * value, or of the elements that it points to, with zeros for padding. */
#include "lf_internal.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are copied as they lie");

/* With neither `bytes` nor `writer`, it only counts. */
typedef struct {
  uint8_t* bytes;
  lfrt_writer* writer;
  size_t size;
  bool has_large_items;
  bool has_device_tensors;
} output_t;

static void put(output_t* output, const void* bytes, size_t size) {
  if (output->bytes && size > 0) {
    memcpy(output->bytes + output->size, bytes, size);
  } else if (output->writer && size > 0) {
    memcpy(lfrt_write(output->writer, size), bytes, size);
  }
  output->size += size;
}

static void put_count(output_t* output, uint64_t count) { put(output, &count, sizeof count); }

/* All those of a list or a tensor. */
static void put_items(output_t* output, const void* items, size_t size) {
  output->has_large_items |= size >= LFRT_LEAST_SHARED;
  if (size < LFRT_LEAST_SHARED || !output->writer) {
    put(output, items, size);
    return;
  }
  lfrt_block* block = lfrt_block_find(LF_FEDERATE, items, size);
  lfrt_write_items(output->writer, items, size, block);
  lfrt_block_release(block);
}

static void put_values(output_t* output, const lf_layout_t* layout, const void* values,
                       size_t count) {
  if (layout->traits & LF_PACKED) {
    put(output, values, count * layout->size);
    return;
  }
  for (const char* value = values; count > 0; count--, value += layout->size) {
    if (layout->kind == LF_STRING) {
      const char* text = lf_pointer_at(value);
      size_t length = text ? strlen(text) : 0;
      put_count(output, length);
      put(output, text, length);
    } else if (layout->kind == LF_ARRAY) {
      put_values(output, layout->item, value, layout->count);
    } else if (layout->kind == LF_LIST) {
      size_t length = lf_length_of((const lf_any_list_t*)value);
      put_count(output, length);
      if (layout->item->traits & LF_PACKED) {
        put_items(output, lf_pointer_at(value), length * layout->item->size);
      } else {
        put_values(output, layout->item, lf_pointer_at(value), length);
      }
    } else if (layout->kind == LF_TENSOR) {
      for (size_t i = 0; i < layout->count; i++) {
        put_count(output, lf_shape_of(value)[i]);
      }
      output->has_device_tensors |= layout->device != NULL;
      put_items(output, lf_pointer_at(value), layout->device ? 0 : lf_size_of_items(layout, value));
    } else if (layout->kind == LF_OPTIONAL) {
      bool has_value = *value != 0;
      put(output, &has_value, sizeof has_value);
      put_values(output, layout->item, value + lf_offset_of_value(layout), has_value);
    } else {
      for (size_t i = 0; i < layout->count; i++) {
        put_values(output, layout->fields[i].layout, value + layout->fields[i].offset, 1);
      }
    }
  }
}

void lf_encode_value(const lf_layout_t* layout, const void* value, lfrt_writer* writer) {
  if (layout->traits & LF_PACKED) {
    memcpy(lfrt_write(writer, layout->size), value, layout->size);
    return;
  }
  output_t counted = {0}, output = {0};
  put_values(&counted, layout, value, 1);
  /* The host's part of a message between devices must be in one piece. */
  if (counted.has_large_items && !counted.has_device_tensors) {
    output.writer = writer;
  } else {
    output.bytes = lfrt_write(writer, counted.size);
  }
  put_values(&output, layout, value, 1);
}

static const char* encode_text(const lfrt_slot* slot, lfrt_writer* writer) {
  const char* text = lf_slot_pointer(slot);
  size_t length = 0;
  if (text) {
    length = lf_ends_at_terminator(slot) ? strlen(text) : strnlen(text, slot->length);
  }
  for (size_t i = length; text && !lf_ends_at_terminator(slot) && i < slot->length; i++) {
    if (text[i] != '\0') {
      return "the string has a NUL inside it; bytes need the type `uint8_t[]`";
    }
  }
  output_t output = {.bytes = lfrt_write(writer, sizeof(uint64_t) + length)};
  put_count(&output, length);
  put(&output, text, length);
  return NULL;
}

const char* lf_clear_padding(const lf_type_info_t* info, uint8_t* bytes, size_t size) {
  const lf_mask_t* mask = info->mask;
  if (!mask) {
    return NULL;
  }
  if (!mask->is_known || (mask->size > 0 && size % mask->size != 0)) {
    return "the build could not tell which bytes of its type are padding; use a portable type";
  }
  for (size_t start = 0; mask->size > 0 && start < size; start += mask->size) {
    for (size_t i = 0, count = mask->size; i < count; i++) {
      bytes[start + i] &= mask->bits[i];
    }
  }
  return NULL;
}

static const char* encode_native(const lfrt_slot* slot, lfrt_writer* writer) {
  const lf_type_info_t* info = lf_type_info(slot);
  const void* bytes = lf_slot_value(slot);
  size_t size = slot->lfrt_type->size;
  if (info->storage != LF_INLINE) {
    if (info->element_size == 0) {
      return "it points to something of unknown size";
    }
    bytes = lf_slot_pointer(slot);
    size = !bytes                        ? 0
           : lf_ends_at_terminator(slot) ? strlen(bytes) + 1
                                         : slot->length * info->element_size;
  }
  bool has_padding = info->mask && (!info->mask->is_known || info->mask->size > 0);
  if (info->storage != LF_INLINE && !has_padding && size >= LFRT_LEAST_SHARED) {
    put_items(&(output_t){.writer = writer}, bytes, size);
    return NULL;
  }
  output_t output = {.bytes = lfrt_write(writer, size)};
  put(&output, bytes, size);
  return lf_clear_padding(info, output.bytes, size);
}

const char* lf_encode(const lfrt_slot* slot, uint32_t encoding, lfrt_writer* writer) {
  const lf_type_info_t* info = lf_type_info(slot);
  if (encoding == LFRT_NATIVE) {
    return encode_native(slot, writer);
  }
  if (lf_is_text(info)) {
    return encode_text(slot, writer);
  }
  lf_any_list_t list;
  lf_encode_value(info->layout, lf_as_in_layout(info, lf_slot_value(slot), slot->length, &list),
                  writer);
  return NULL;
}

const char* lf_encode_borrowed(const lfrt_slot* slot, uint32_t encoding, lfrt_writer* writer) {
  if (lf_slot_pointer(slot) && !lf_token_holds_value(slot)) {
    return "nothing says how many elements its pointer leads to; hand them over with lf_set_array";
  }
  return lf_encode(slot, encoding, writer);
}
