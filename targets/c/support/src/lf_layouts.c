/* Walking through a value by its layout, and checking what C's types cannot. */
#include <stdio.h>

#include "lf_internal.h"

void lf_visit(const lf_layout_t* layout, void* values, size_t count, unsigned traits,
              lf_visitor_t* visitor, void* context) {
  if (!(layout->traits & traits)) {
    return;
  }
  for (char* value = values; count > 0; count--, value += layout->size) {
    if (layout->kind == LF_ARRAY) {
      lf_visit(layout->item, value, layout->count, traits, visitor, context);
    } else if (layout->kind == LF_OPTIONAL) {
      lf_visit(layout->item, value + lf_offset_of_value(layout), *value != 0, traits, visitor,
               context);
    } else if (layout->kind == LF_STRUCT) {
      for (size_t i = 0; i < layout->count; i++) {
        const lf_field_t* field = &layout->fields[i];
        lf_visit(field->layout, value + field->offset, 1, traits, visitor, context);
      }
    } else if (visitor(layout, value, context) && layout->kind == LF_LIST) {
      const lf_any_list_t* list = (const lf_any_list_t*)value;
      lf_visit(layout->item, list->value, lf_length_of(list), traits, visitor, context);
    }
  }
}

size_t lf_size_of_shape(const size_t* shape, size_t rank, size_t element_size) {
  size_t size = element_size;
  for (size_t i = 0; i < rank; i++) {
    size = lf_times(size, shape[i]);
  }
  return size;
}

bool lf_accepts_shape(const lf_layout_t* tensor, const size_t* shape) {
  for (size_t i = 0; i < tensor->count; i++) {
    size_t own = tensor->dimensions[i];
    if (own == LF_FREE_DIMENSION ? shape[i] > UINT32_MAX : shape[i] != own) {
      return false;
    }
  }
  return lf_size_of_shape(shape, tensor->count, tensor->item->size) <= PTRDIFF_MAX;
}

size_t lf_check_shape(const lfrt_slot* slot, const lf_layout_t* tensor, const size_t* shape) {
  if (!lf_accepts_shape(tensor, shape)) {
    char text[LF_MOST_DIMENSIONS * sizeof "-9223372036854775808, "], *end = text;
    for (size_t i = 0; i < tensor->count; i++) {
      end += sprintf(end, "%s%td", i > 0 ? ", " : "", (ptrdiff_t)shape[i]);
    }
    lf_print_error_and_exit("`%s` was given the shape [%s] for `%s`", lfrt_slot_name(slot), text,
                            tensor->name);
  }
  return lf_size_of_shape(shape, tensor->count, tensor->item->size);
}

size_t lf_check_tensor(const lfrt_slot* slot, const lf_layout_t* layout, const void* tensor) {
  size_t size = lf_check_shape(slot, layout, lf_shape_of(tensor));
  if (size > 0 && !lf_pointer_at(tensor)) {
    lf_print_error_and_exit("`%s` was given a `%s` whose `data` is null", lfrt_slot_name(slot),
                            layout->name);
  }
  return size;
}

static bool check(const lf_layout_t* layout, void* value, void* slot) {
  if (layout->kind == LF_TENSOR) {
    lf_check_tensor(slot, layout, value);
  } else if (layout->kind == LF_ENUM) {
    int32_t variant;
    memcpy(&variant, value, sizeof variant);
    if ((uint32_t)variant >= layout->count) {
      lf_print_error_and_exit("`%s` was given %d, which is no variant of `%s`",
                              lfrt_slot_name(slot), (int)variant, layout->name);
    }
  }
  /* A loan may not have been filled yet. */
  return layout->kind == LF_LIST && !lf_find_loan(lf_pointer_at(value));
}

void lf_check_value(const lfrt_slot* slot, const void* value, size_t length) {
  const lf_type_info_t* info = lf_type_info(slot);
  lf_any_list_t list;
  value = lf_as_in_layout(info, value, length, &list);
  lf_visit(info->layout, (void*)value, 1, LF_CHECKED, check, (void*)slot);
}

typedef struct {
  uintptr_t start;
  size_t size;
  bool is_found;
} search_t;

static bool look_for_bytes(const lf_layout_t* layout, void* value, void* context) {
  search_t* search = context;
  if (layout->kind == LF_TENSOR) {
    size_t size = lf_size_of_items(layout, value);
    size_t offset = search->start - (uintptr_t)lf_pointer_at(value);
    search->is_found |= offset <= size && search->size <= size - offset;
  }
  return !search->is_found;
}

bool lf_has_tensor(const lfrt_slot* slot, const void* bytes, size_t size) {
  const lf_type_info_t* info = lf_type_info(slot);
  search_t search = {(uintptr_t)bytes, size, false};
  if (slot->token && info->layout) {
    lf_any_list_t list;
    const void* value = lf_as_in_layout(info, lf_slot_value(slot), slot->length, &list);
    lf_visit(info->layout, (void*)value, 1, LF_WITH_TENSORS, look_for_bytes, &search);
  }
  return search.is_found;
}
