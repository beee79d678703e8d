// What the files of CUDA's support library share.
#pragma once

#include "lf_cuda.h"

namespace lf_cuda {

// Null unless the slot holds an array of the pool's. An action can, by way of `lf_schedule_token`.
inline void* buffer_of(const lfrt_slot* slot) {
  return slot->token && slot->token->destructor == lfgpu_release ? slot->token->value : nullptr;
}

// That of an array's slot, or of a tensor.
inline void*& pointer_in(void* value) { return *static_cast<void**>(value); }

// Takes the buffer over.
inline void store_array(lfrt_slot* slot, void* buffer, size_t length) {
  lfrt_token* token = lfrt_token_new(buffer, length, lfgpu_release);
  token->copy_constructor = lfgpu_duplicate;
  token->element_size = lf_type_info(slot)->element_size;
  lf_hold_token(slot, token);
  pointer_in(lf_slot_value(slot)) = buffer;
  slot->length = length;
}

// Whether a `@device` port has a tensor or a struct, and not an array.
inline bool has_tensors(const lfrt_slot* slot) { return lf_type_info(slot)->storage == LF_INLINE; }

// Calls `visit` with the pointer and the size of each tensor that the layout has on the device.
template <class Visit> void for_each_tensor(const lf_layout_t* layout, void* value, Visit&& visit) {
  if (layout->device) {
    visit(pointer_in(value), lf_size_of_shape(lf_shape_of(value), layout->count, layout->item->size));
  }
  for (size_t i = 0; layout->kind == LF_STRUCT && i < layout->count; i++) {
    const lf_field_t& field = layout->fields[i];
    for_each_tensor(field.layout, static_cast<char*>(value) + field.offset, visit);
  }
}

}  // namespace lf_cuda
