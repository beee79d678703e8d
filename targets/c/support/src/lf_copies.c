/* Making a value independent of the memory of whoever set it. */
#include "lf_internal.h"

typedef struct {
  lf_builder_t builder;
  const lfrt_slot* slot;
  lf_sharing_t sharing;
} copy_t;

static void release_token(void* token) { lfrt_token_release(token); }

static void hold_loan(lf_builder_t* builder, lf_token_t* loan) {
  lfrt_token_retain(builder->heap ? loan : NULL);
  lf_add_holding(builder, release_token, loan, loan->length);
}

/* The loan that has all of these bytes, or null. */
static lf_token_t* loan_with(const lfrt_slot* slot, const char* items, size_t size) {
  lf_token_t* loan = lf_find_loan(items);
  if (!loan || size <= loan->length - (size_t)(items - (char*)loan->value)) {
    return loan;
  }
  /* Memory from elsewhere may go on past the part that was added. */
  if (loan->destructor == lfrt_block_release) {
    lf_print_error_and_exit("`%s` was given more items than were lent", lfrt_slot_name(slot));
  }
  return NULL;
}

lf_token_t* lf_token_for_loan(const lfrt_slot* slot, void* items, size_t length, size_t item_size) {
  lf_token_t* loan = loan_with(slot, items, lf_times(length, item_size));
  if (!loan) {
    return NULL;
  }
  lf_builder_t builder = {.holding_count = 1};
  lf_start_building(&builder);
  hold_loan(&builder, loan);
  return lf_built_token(&builder, items, length, item_size);
}

/* Returns where the copy has the items of a list or a tensor. */
static void* place_items(copy_t* copy, const lf_layout_t* layout, void* items, size_t size) {
  lf_builder_t* builder = &copy->builder;
  bool is_private = copy->sharing == LF_SHARE_NOTHING;
  if (layout->device) {
    bool holds = builder->heap && size > 0;
    void* buffer = holds ? layout->device->hold(copy->slot, items, size, is_private) : NULL;
    if (size > 0) {
      lf_add_holding(builder, layout->device->release, buffer, size);
    }
    return buffer;
  }
  lf_token_t* loan = is_private || size == 0 ? NULL : loan_with(copy->slot, items, size);
  if (loan && layout->item->traits & LF_WITH_POINTERS) {
    lf_refuse_loan_of_pointers(copy->slot);
  }
  if (loan) {
    hold_loan(builder, loan);
    return items;
  }
  bool may_share = layout->kind == LF_TENSOR ? !is_private : copy->sharing == LF_SHARE_ALL;
  bool may_be_in_block = builder->heap && may_share && lf_is_for_block(layout, size);
  lfrt_block* block = may_be_in_block ? lfrt_block_find(LF_FEDERATE, items, size) : NULL;
  if (block) {
    lf_add_holding(builder, lfrt_block_release, block, size);
    return items;
  }
  void* room = lf_reserve_items(builder, layout, size, may_share, &block);
  return room && size > 0 ? memcpy(room, items, size) : room;
}

/* The first pass only reads. The second has the copy, whose pointers are still the original's. */
static bool copy_what_it_points_to(const lf_layout_t* layout, void* value, void* context) {
  copy_t* copy = context;
  void* items = lf_pointer_at(value);
  if (layout->kind == LF_STRING) {
    const char* text = items ? items : "";
    size_t size = strlen(text) + 1;
    items = lf_reserve(&copy->builder, size, 1);
    items = items ? memcpy(items, text, size) : NULL;
  } else if (layout->kind == LF_TENSOR) {
    items = place_items(copy, layout, items, lf_check_tensor(copy->slot, layout, value));
  } else {
    size_t length = lf_length_of(value);
    items = place_items(copy, layout, items, lf_times(length, layout->item->size));
    if (copy->builder.heap) {
      ((lf_any_list_t*)value)->length = length;
    }
  }
  if (copy->builder.heap) {
    memcpy(value, &items, sizeof items);
  }
  return true;
}

lf_token_t* lf_deep_copy(const lfrt_slot* slot, const lf_layout_t* layout, const void* values,
                         size_t count, lf_sharing_t sharing) {
  copy_t copy = {.slot = slot, .sharing = sharing};
  size_t size = lf_times(count, layout->size);
  lf_reserve(&copy.builder, size, 1);
  lf_visit(layout, (void*)values, count, LF_WITH_POINTERS, copy_what_it_points_to, &copy);
  lf_start_building(&copy.builder);
  void* start = memcpy(lf_reserve(&copy.builder, size, 1), values, size);
  lf_visit(layout, start, count, LF_WITH_POINTERS, copy_what_it_points_to, &copy);
  return lf_built_token(&copy.builder, start, count, layout->size);
}

void lf_store_copy(lfrt_slot* slot, const void* value) {
  lf_token_t* token = lf_deep_copy(slot, lf_type_info(slot)->layout, value, 1, LF_SHARE_ALL);
  memcpy(lf_slot_value(slot), token->value, token->element_size);
  lf_hold_token(slot, token);
}

/* ---- Sealing ---- */

/* Others may be reading a value that was only passed on, so it writes nothing that stays the same. */
static void seal_pointer(void* place, size_t size) {
  const void* items = lf_pointer_at(place);
  lfrt_block* block = size >= LFRT_LEAST_SHARED ? lfrt_block_find(LF_FEDERATE, items, size) : NULL;
  const void* view = block ? lfrt_block_view(block, items) : items;
  if (view != items) {
    memcpy(place, &view, sizeof view);
  }
  lfrt_block_release(block);
}

static bool seal(const lf_layout_t* layout, void* value, LF_UNUSED void* context) {
  if (layout->kind != LF_STRING && !layout->device) {
    seal_pointer(value, lf_size_of_items(layout, value));
  }
  return true;
}

void lf_seal_token(const lf_type_info_t* info, lf_token_t* token) {
  if (!token->owner) {
    return;
  }
  if (info->copies) {
    const lf_layout_t* layout = info->storage == LF_INLINE ? info->layout : info->layout->item;
    lf_visit(layout, token->value, token->length, LF_WITH_POINTERS, seal, NULL);
  } else {
    seal_pointer(&token->value, token->length * token->element_size);
  }
}

void lf_seal_port(lfrt_slot* port) {
  const lf_type_info_t* info = lf_type_info(port);
  if (!port->token || !port->token->owner) {
    return;
  }
  lf_seal_token(info, port->token);
  if (info->storage == LF_INLINE && info->copies) {
    lf_visit(info->layout, lf_slot_value(port), 1, LF_WITH_POINTERS, seal, NULL);
  } else if (info->storage != LF_INLINE && !info->copies) {
    seal_pointer(lf_slot_value(port), port->token->length * port->token->element_size);
  }
}
