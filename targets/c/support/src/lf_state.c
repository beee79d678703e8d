/* State variables to bytes, and back. This is not the format of messages, since state may be what no
 * port carries: a null string, a tensor with no elements yet, or a number that is no variant. */
#include "lf_state.h"

#include "lf_internal.h"

/* How many items a list or a tensor points to. */
static size_t count_items(const lf_layout_t* layout, const void* value) {
  return !lf_pointer_at(value)     ? 0
         : layout->kind == LF_LIST ? lf_length_of(value)
                                   : lf_size_of_shape(lf_shape_of(value), layout->count, 1);
}

void lf_save_bytes(lfrt_writer* writer, const void* variable, size_t size) {
  if (size > 0) {
    memcpy(lfrt_write(writer, size), variable, size);
  }
}

static void save_values(lfrt_writer* writer, const lf_layout_t* layout, const char* value,
                        size_t count) {
  if (!(layout->traits & LF_WITH_POINTERS)) {
    lf_save_bytes(writer, value, lf_times(count, layout->size));
    return;
  }
  for (; count > 0; count--, value += layout->size) {
    if (layout->kind == LF_STRING) {
      const char* text = lf_pointer_at(value);
      size_t size = text ? strlen(text) + 1 : 0;
      lf_save_bytes(writer, &size, sizeof size);
      lf_save_bytes(writer, text, size);
    } else if (layout->kind == LF_ARRAY) {
      save_values(writer, layout->item, value, layout->count);
    } else if (layout->kind == LF_OPTIONAL) {
      *lfrt_write(writer, 1) = *value != 0;
      save_values(writer, layout->item, value + lf_offset_of_value(layout), *value != 0);
    } else if (layout->kind == LF_STRUCT) {
      for (size_t i = 0; i < layout->count; i++) {
        save_values(writer, layout->fields[i].layout, value + layout->fields[i].offset, 1);
      }
    } else {
      *lfrt_write(writer, 1) = lf_pointer_at(value) != NULL;
      /* A list's length and a tensor's shape both follow the pointer. */
      lf_save_bytes(writer, value + sizeof(void*), layout->size - sizeof(void*));
      save_values(writer, layout->item, lf_pointer_at(value), count_items(layout, value));
    }
  }
}

void lf_save_value(lfrt_writer* writer, const lf_layout_t* layout, const void* variable) {
  save_values(writer, layout, variable, 1);
}

/* Null unless that many bytes are left. */
static const void* take(lf_saved_t* saved, size_t size) {
  saved->is_damaged |= size > saved->size;
  if (saved->is_damaged || size == 0) {
    return NULL;
  }
  saved->bytes += size;
  saved->size -= size;
  return saved->bytes - size;
}

/* It writes nothing that stays the same, since a variable may point to a constant. */
static void store(void* place, const void* bytes, size_t size) {
  if (bytes && memcmp(place, bytes, size) != 0) {
    memcpy(place, bytes, size);
  }
}

void lf_restore_bytes(lf_saved_t* saved, void* variable, size_t size) {
  store(variable, take(saved, size), size);
}

static bool take_flag(lf_saved_t* saved) {
  uint8_t flag = 0;
  lf_restore_bytes(saved, &flag, 1);
  saved->is_damaged |= flag > 1;
  return flag == 1;
}

__attribute__((weak)) void __lsan_ignore_object(const void* memory);

/* Zeroed memory in the place of `old`. The program may or may not take itself for their owner, so
 * neither is freed here, and neither is a leak of its making. */
static void* replace(const void* old, size_t size) {
  void* memory = memset(lf_malloc(size), 0, size);
  if (__lsan_ignore_object) {
    __lsan_ignore_object(old);
    __lsan_ignore_object(memory);
  }
  return memory;
}

static void restore_text(lf_saved_t* saved, char* place) {
  size_t size = 0;
  lf_restore_bytes(saved, &size, sizeof size);
  const char *text = take(saved, size), *old = lf_pointer_at(place);
  saved->is_damaged |= text && strnlen(text, size) != size - 1;
  if (!saved->is_damaged && !(text && old && strcmp(text, old) == 0)) {
    char* copy = text ? memcpy(replace(old, size), text, size) : NULL;
    store(place, &copy, sizeof copy);
  }
}

static void restore_values(lf_saved_t* saved, const lf_layout_t* layout, char* value, size_t count);

static void restore_items(lf_saved_t* saved, const lf_layout_t* layout, char* place) {
  /* It stands for the list or the tensor until its size is known to be sound. */
  size_t head[1 + LF_MOST_DIMENSIONS] = {take_flag(saved)};
  lf_restore_bytes(saved, &head[1], layout->size - sizeof(void*));
  size_t count = count_items(layout, head);
  /* Every item takes a byte or more. */
  saved->is_damaged |= count > saved->size;
  if (saved->is_damaged) {
    return;
  }
  void* items = head[0] ? lf_pointer_at(place) : NULL;
  if (head[0] && (!items || count != count_items(layout, place))) {
    items = replace(items, lf_times(count, layout->item->size));
  }
  memcpy(head, &items, sizeof items);
  store(place, head, layout->size);
  restore_values(saved, layout->item, items, count);
}

static void restore_values(lf_saved_t* saved, const lf_layout_t* layout, char* value, size_t count) {
  if (!(layout->traits & LF_WITH_POINTERS)) {
    lf_restore_bytes(saved, value, lf_times(count, layout->size));
    return;
  }
  for (; count > 0 && !saved->is_damaged; count--, value += layout->size) {
    if (layout->kind == LF_STRING) {
      restore_text(saved, value);
    } else if (layout->kind == LF_ARRAY) {
      restore_values(saved, layout->item, value, layout->count);
    } else if (layout->kind == LF_OPTIONAL) {
      bool has_value = take_flag(saved);
      /* The pointers of one that has no value may lead anywhere. */
      if (has_value != (*value != 0)) {
        *(char*)memset(value, 0, layout->size) = has_value;
      }
      restore_values(saved, layout->item, value + lf_offset_of_value(layout), has_value);
    } else if (layout->kind == LF_STRUCT) {
      for (size_t i = 0; i < layout->count; i++) {
        restore_values(saved, layout->fields[i].layout, value + layout->fields[i].offset, 1);
      }
    } else {
      restore_items(saved, layout, value);
    }
  }
}

void lf_restore_value(lf_saved_t* saved, const lf_layout_t* layout, void* variable) {
  restore_values(saved, layout, variable, 1);
}

const char* lf_saved_fault(const lf_saved_t* saved) {
  return saved->is_damaged || saved->size > 0 ? "what was saved does not fit its variables" : NULL;
}
