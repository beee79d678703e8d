/* Values to messages and back. docs/types.md gives the portable format; a native message is the
 * bytes of the value, or of the elements that it points to, with zeros for padding. */
#include "lf_internal.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are copied as they lie");

static const char TOO_SHORT[] = "the message is shorter than its type needs";
static const char TOO_LONG[] = "the message is longer than its type allows";

/* ---- Writing ---- */

/* With no `bytes`, it only counts. */
typedef struct {
  uint8_t* bytes;
  size_t size;
} output_t;

static void put(output_t* output, const void* bytes, size_t size) {
  if (output->bytes && size > 0) {
    memcpy(output->bytes + output->size, bytes, size);
  }
  output->size += size;
}

static void put_count(output_t* output, uint64_t count) { put(output, &count, sizeof count); }

/* Whether values are the same in memory and in a message, so that an array is one block. */
static bool is_block(const lf_layout_t* layout) {
  return layout->kind == LF_NUMBER || (layout->kind == LF_ARRAY && is_block(layout->item));
}

static void put_values(output_t* output, const lf_layout_t* layout, const void* values,
                       size_t count) {
  if (is_block(layout) || layout->kind == LF_BOOL) {
    put(output, values, count * layout->size);
    return;
  }
  for (const char* value = values; count > 0; count--, value += layout->size) {
    if (layout->kind == LF_STRING) {
      const char* text = *(const char* const*)value;
      size_t length = text ? strlen(text) : 0;
      put_count(output, length);
      put(output, text, length);
    } else if (layout->kind == LF_ARRAY) {
      put_values(output, layout->item, value, layout->count);
    } else if (layout->kind == LF_LIST) {
      lf_list_t list;
      memcpy(&list, value, sizeof list);
      size_t length = list.value ? list.length : 0;
      put_count(output, length);
      put_values(output, layout->item, list.value, length);
    } else {
      for (size_t i = 0; i < layout->count; i++) {
        put_values(output, layout->fields[i].layout, value + layout->fields[i].offset, 1);
      }
    }
  }
}

static size_t message_size(const lf_layout_t* layout, const void* values, size_t count) {
  output_t counter = {NULL, 0};
  put_values(&counter, layout, values, count);
  return counter.size;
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
  output_t output = {lfrt_write(writer, sizeof(uint64_t) + length), 0};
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
  output_t output = {lfrt_write(writer, size), 0};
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
  const void* value = lf_slot_value(slot);
  lf_list_t list;
  if (info->storage != LF_INLINE) {
    list = (lf_list_t){lf_slot_pointer(slot), slot->length};
    value = &list;
  }
  output_t output = {lfrt_write(writer, message_size(info->layout, value, 1)), 0};
  put_values(&output, info->layout, value, 1);
  return NULL;
}

const char* lf_encode_borrowed(const lfrt_slot* slot, uint32_t encoding, lfrt_writer* writer) {
  if (lf_slot_pointer(slot) && !lf_token_holds_value(slot)) {
    return "nothing says how many elements its pointer leads to; hand them over with lf_set_array";
  }
  return lf_encode(slot, encoding, writer);
}

/* ---- Reading ----
 * A first pass, with no heap and nowhere to store, checks the message and finds how much memory its
 * strings and lists need. The second then cannot fail. */

typedef struct {
  const uint8_t* bytes;
  size_t left;
  char* heap;
  size_t used;
  const char* error;
} input_t;

static const uint8_t* take(input_t* input, size_t size) {
  if (input->error || size > input->left) {
    input->error = input->error ? input->error : TOO_SHORT;
    return NULL;
  }
  input->bytes += size;
  input->left -= size;
  return input->bytes - size;
}

static size_t take_count(input_t* input) {
  uint64_t count = 0;
  const uint8_t* bytes = take(input, sizeof count);
  if (bytes) {
    memcpy(&count, bytes, sizeof count);
  }
  /* Every item takes a byte or more. */
  if (count > input->left) {
    input->error = TOO_SHORT;
    return 0;
  }
  return count;
}

static char* reserve(input_t* input, size_t size) {
  size_t start = (input->used + sizeof(uint64_t) - 1) / sizeof(uint64_t) * sizeof(uint64_t);
  input->used = start + size;
  return input->heap ? input->heap + start : NULL;
}

static void take_string(input_t* input, char* place) {
  size_t length = take_count(input);
  const uint8_t* bytes = take(input, length);
  char* text = reserve(input, length + 1);
  if (place) {
    memcpy(text, bytes, length);
    text[length] = '\0';
    memcpy(place, &text, sizeof text);
  } else if (bytes && memchr(bytes, '\0', length)) {
    input->error = "the string has a NUL inside it, which C cannot hold";
  }
}

static void take_values(input_t* input, const lf_layout_t* layout, char* values, size_t count) {
  if (is_block(layout) || layout->kind == LF_BOOL) {
    const uint8_t* bytes = take(input, count * layout->size);
    if (values) {
      memcpy(values, bytes, count * layout->size);
      return;
    }
    for (size_t i = 0; bytes && layout->kind == LF_BOOL && i < count; i++) {
      input->error = bytes[i] > 1 ? "a `bool` is neither 0 nor 1" : input->error;
    }
    return;
  }
  for (size_t i = 0; i < count && !input->error; i++) {
    char* place = values ? values + i * layout->size : NULL;
    if (layout->kind == LF_STRING) {
      take_string(input, place);
    } else if (layout->kind == LF_ARRAY) {
      take_values(input, layout->item, place, layout->count);
    } else if (layout->kind == LF_LIST) {
      size_t length = take_count(input);
      lf_list_t list = {reserve(input, length * layout->item->size), length};
      take_values(input, layout->item, list.value, length);
      if (place) {
        memcpy(place, &list, sizeof list);
      }
    } else {
      for (const lf_field_t* field = layout->fields; field < layout->fields + layout->count;
           field++) {
        take_values(input, field->layout, place ? place + field->offset : NULL, 1);
      }
    }
  }
}

/* The first pass. `used` starts at the bytes to leave free at the start of the heap. */
static input_t measure(input_t input, const lf_layout_t* layout, size_t count) {
  take_values(&input, layout, NULL, count);
  if (!input.error && input.left > 0) {
    input.error = TOO_LONG;
  }
  return input;
}

void* lf_deep_copy(const lf_layout_t* layout, const void* values, size_t count) {
  output_t message = {lf_malloc(message_size(layout, values, count)), 0};
  put_values(&message, layout, values, count);
  input_t input = {message.bytes, message.size, NULL, count * layout->size, NULL};
  input_t measured = measure(input, layout, count);
  if (measured.error) {
    lf_print_error_and_exit("cannot copy a value: %s", measured.error);
  }
  input.heap = lf_malloc(measured.used);
  take_values(&input, layout, input.heap, count);
  free(message.bytes);
  return input.heap;
}

void lf_read_argument(uint32_t parameter, const lf_layout_t* layout, size_t least, void* place) {
  const lfrt_argument* argument = lfrt_main_argument(LF_FEDERATE, parameter);
  input_t input = {argument->bytes, argument->size, NULL, 0, NULL};
  input_t measured = measure(input, layout, 1);
  if (measured.error) {
    lf_print_error_and_exit("cannot use `%s`: %s", argument->text, measured.error);
  }
  /* The reactor keeps it until the process ends. */
  input.heap = measured.used > 0 ? lf_malloc(measured.used) : NULL;
  if (layout->kind != LF_LIST) {
    take_values(&input, layout, place, 1);
    return;
  }
  /* A parameter that is a list is only a pointer. */
  lf_list_t list;
  take_values(&input, layout, (char*)&list, 1);
  if (list.length < least) {
    lf_print_error_and_exit("cannot use `%s`: C cannot tell the length of a list, so this one needs "
                            "at least the %zu items of its default", argument->text, least);
  }
  memcpy(place, &list.value, sizeof list.value);
}

static const char* decode_portable(lfrt_slot* slot, const uint8_t* bytes, size_t size) {
  const lf_type_info_t* info = lf_type_info(slot);
  /* A token's value is the value that it stands for, so an inline one also heads its heap. */
  input_t input = {bytes, size, NULL, info->storage == LF_INLINE ? info->layout->size : 0, NULL};
  input_t measured = measure(input, info->layout, 1);
  if (measured.error) {
    return measured.error;
  }
  if (info->storage == LF_INLINE) {
    input.heap = measured.used > input.used ? lf_malloc(measured.used) : NULL;
    /* Empty lists point somewhere too. */
    char* heap = input.heap;
    input.heap = heap ? heap : lf_slot_value(slot);
    take_values(&input, info->layout, lf_slot_value(slot), 1);
    slot->length = info->fixed_length;
    if (heap) {
      memcpy(heap, lf_slot_value(slot), info->layout->size);
    }
    lf_hold_token(slot, heap ? lf_token_of(heap, 1, info->element_size) : NULL);
    return NULL;
  }
  lf_list_t list = {NULL, measured.used};
  input.heap = lf_malloc(measured.used);
  take_values(&input, info->layout, (char*)&list, 1);
  lf_store_pointer(slot, list.length > 0 ? input.heap : NULL, list.length);
  lf_hold_token(slot, lf_token_of(input.heap, list.length, info->element_size));
  return NULL;
}

static const char* decode_native(lfrt_slot* slot, const uint8_t* bytes, size_t size) {
  const lf_type_info_t* info = lf_type_info(slot);
  if (info->storage == LF_INLINE) {
    if (size != slot->lfrt_type->size) {
      return size < slot->lfrt_type->size ? TOO_SHORT : TOO_LONG;
    }
    put(&(output_t){lf_slot_value(slot), 0}, bytes, size);
    slot->length = info->fixed_length;
    return NULL;
  }
  if (info->element_size == 0 || size % info->element_size != 0) {
    return "the message is not a whole number of elements";
  }
  char* elements = NULL;
  if (size > 0) {
    /* Text that was sent without its terminator gets one. */
    elements = memcpy(lf_malloc(size + 1), bytes, size);
    elements[size] = '\0';
  }
  lf_store_pointer(slot, elements, size / info->element_size);
  lf_hold_token(slot, lf_token_of(elements, slot->length, info->element_size));
  return NULL;
}

const char* lf_decode(lfrt_slot* slot, uint32_t encoding, const lfrt_part* parts, size_t count) {
  const uint8_t* bytes = parts->bytes;
  size_t size = count > 0 ? parts->size : 0;
  return (encoding == LFRT_NATIVE ? decode_native : decode_portable)(slot, bytes, size);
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
