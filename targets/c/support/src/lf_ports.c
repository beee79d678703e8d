#include <link.h>

#include "lf_internal.h"

lf_token_t* lf_token_of(void* value, size_t length, size_t element_size) {
  lf_token_t* token = lfrt_token_new(value, length, free);
  token->element_size = element_size;
  return token;
}

void lf_hold_token(lfrt_slot* slot, lf_token_t* token) {
  lf_token_t* old = slot->token;
  if (old != token) {
    lfrt_token_retain(token);
    slot->token = token;
    lfrt_token_release(old);
  }
}

lf_token_t* lf_new_token(void* port_or_action, void* value, size_t length) {
  const lfrt_slot* slot = port_or_action;
  size_t element_size = lf_type_info(slot)->element_size;
  lf_token_t* token = lf_token_for_loan(slot, value, length, element_size);
  if (token) {
    return token;
  }
  token = lf_token_of(value, length, element_size);
  token->copy_constructor = slot->copy_constructor;
  /* The user's destructor is not made for null. */
  if (slot->destructor && value) {
    token->destructor = slot->destructor;
  }
  return token;
}

/* Whether the slot's token was made for it at this tag, so that it should follow its functions. */
static bool has_fresh_token(const lfrt_slot* slot) {
  return slot->is_present && slot->token && slot->token->value && !slot->token->owner &&
         lf_type_info(slot)->storage != LF_INLINE && !lf_type_info(slot)->copies &&
         __atomic_load_n(&slot->token->ref_count, __ATOMIC_RELAXED) == 1;
}

void lf_set_destructor(void* port_or_action, void (*destructor)(void*)) {
  lfrt_slot* slot = port_or_action;
  if (destructor && has_fresh_token(slot) && slot->token->destructor == free) {
    slot->token->destructor = destructor;
  }
  slot->destructor = destructor;
}

void lf_set_copy_constructor(void* port_or_action, void* (*copy_constructor)(void*)) {
  lfrt_slot* slot = port_or_action;
  if (has_fresh_token(slot) && !slot->token->copy_constructor) {
    slot->token->copy_constructor = copy_constructor;
  }
  slot->copy_constructor = copy_constructor;
}

/* ---- Text ---- */

/* The start of the executable or library, as the linker names it. */
extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));
/* How far from there nothing can be written. String literals lie in that part. */
static uintptr_t read_only_size;

__attribute__((constructor)) static void find_read_only_part(void) {
  /* As a pointer into the header, a sanitizer would take it for an overflow. */
  const volatile uintptr_t address = (uintptr_t)&__ehdr_start + __ehdr_start.e_phoff;
  const ElfW(Phdr)* segments = (const void*)address;
  uintptr_t start = UINTPTR_MAX, end = UINTPTR_MAX;
  for (size_t i = 0; i < __ehdr_start.e_phnum; i++) {
    uintptr_t* least = segments[i].p_flags & PF_W ? &end : &start;
    if (segments[i].p_type == PT_LOAD && segments[i].p_vaddr < *least) {
      *least = segments[i].p_vaddr;
    }
  }
  read_only_size = start < end && end != UINTPTR_MAX ? end - start : 0;
}

static bool is_constant(const char* text) {
  return (uintptr_t)text - (uintptr_t)&__ehdr_start < read_only_size;
}

/* A token for text that will not change: a constant itself, or else a copy. Null counts as empty,
 * as it does in a message. */
static lf_token_t* text_token(const char* text) {
  text = text ? text : "";
  size_t size = strlen(text) + 1;
  if (!is_constant(text)) {
    return lf_token_of(memcpy(lf_malloc(size), text, size), size, 1);
  }
  lf_token_t* token = lf_token_of((void*)text, size, 1);
  token->destructor = NULL;
  return token;
}

void lf_measure_texts(const lfrt_instance* instance, uint32_t member) {
  size_t count;
  lfrt_slot* const* ports = lfrt_slots(instance, member, &count);
  for (size_t i = 0; i < count; i++) {
    lfrt_slot* port = ports[i];
    const char* text = port->is_present ? lf_slot_pointer(port) : NULL;
    if (!text || !lf_ends_at_terminator(port)) {
      continue;
    }
    lf_token_t* token = lf_token_holds_value(port) ? port->token : NULL;
    if (token && token->length != port->length) {
      /* The reaction has written a length of its own. */
      token->element_size = 1;
    } else {
      port->length = strlen(text) + 1;
    }
    /* Others may be reading a token that was only passed on. */
    if (token && token->length != port->length) {
      token->length = port->length;
    }
  }
}

/* ---- Ports ---- */

/* A token for a copy of the slot's value that owns all the memory that it depends on. */
static lf_token_t* deep_token(const lfrt_slot* slot, lf_sharing_t sharing) {
  const lf_type_info_t* info = lf_type_info(slot);
  if (info->storage == LF_INLINE) {
    return lf_deep_copy(slot, info->layout, lf_slot_value(slot), 1, sharing);
  }
  void* values = lf_slot_pointer(slot);
  if (lf_is_text(info)) {
    return text_token(values);
  }
  if (lf_find_loan(values)) {
    lf_refuse_loan_of_pointers(slot);
  }
  return lf_deep_copy(slot, info->layout->item, values, slot->length, sharing);
}

void lf_assign(lfrt_slot* slot, const void* value) {
  if (slot->lfrt_type->assign) {
    slot->lfrt_type->assign(lf_slot_value(slot), value);
  } else {
    memcpy(lf_slot_value(slot), value, slot->lfrt_type->size);
  }
}

/* A message cannot tell a null pointer from one to no elements, so neither can a port. */
static void normalize_empty(lfrt_slot* port) {
  if (lf_type_info(port)->storage != LF_INLINE && (port->length == 0 || !lf_slot_pointer(port))) {
    lf_store_pointer(port, NULL, 0);
  }
}

void lf_take_token(lfrt_slot* port, lf_token_t* token) {
  if (!token) {
    lf_print_error_and_exit("lf_set_token was given no token");
  }
  bool is_named_pointer = token->element_size == 0 && port->lfrt_type->size == sizeof(void*);
  if (lf_type_info(port)->storage != LF_INLINE || is_named_pointer) {
    lf_store_pointer(port, token->value, token->length);
    normalize_empty(port);
  } else if (token->element_size == port->lfrt_type->size) {
    lf_assign(port, token->value);
  } else {
    lf_print_error_and_exit("lf_set_token was given a token of another type than the port's");
  }
  lf_hold_token(port, token);
  lfrt_set_present(port);
}

static void finish(lfrt_slot* port, bool is_written_in_place) {
  const lf_type_info_t* info = lf_type_info(port);
  if (lf_is_text(info) && lf_token_holds_value(port) && is_constant(lf_slot_pointer(port))) {
    port->length = port->token->length;
  } else if (info->copies &&
             (info->storage == LF_INLINE || lf_is_text(info) || lf_slot_pointer(port))) {
    /* Lists that the next tag may change must stay the port's own. */
    bool may_change = is_written_in_place || info->is_rewritten;
    lf_take_token(port, deep_token(port, may_change ? LF_SHARE_TENSORS_AND_LOANS : LF_SHARE_ALL));
  }
  if (info->fixed_length) {
    port->length = info->fixed_length;
  }
  normalize_empty(port);
  lfrt_set_present(port);
}

static void own(lfrt_slot* port, size_t length) {
  if (!lf_token_holds_value(port) || lf_find_loan(lf_slot_pointer(port))) {
    lf_hold_token(port, lf_new_token(port, lf_slot_pointer(port), length));
  }
  port->length = port->token->length = length;
}

void lf_take_array(lfrt_slot* port, size_t length) {
  if (lf_type_info(port)->storage == LF_INLINE) {
    /* The type is a pointer by a name of its own. */
    lf_hold_token(port, lf_new_token(port, lf_slot_pointer(port), length));
    port->token->element_size = 0;
    port->length = length;
    lfrt_set_present(port);
    return;
  }
  own(port, length);
  if (lf_is_text(lf_type_info(port))) {
    port->token->element_size = 1;
    normalize_empty(port);
    lfrt_set_present(port);
  } else {
    finish(port, false);
  }
}

void lf_take_value(lfrt_slot* port) {
  const lf_type_info_t* info = lf_type_info(port);
  if (info->storage == LF_INLINE) {
    finish(port, false);
  } else if (info->storage == LF_BORROWED) {
    port->length = 1;
    lf_take_as_written(port);
  } else {
    own(port, lf_slot_pointer(port) ? 1 : 0);
    if (lf_is_text(info)) {
      port->token->element_size = 0;
    }
    finish(port, false);
  }
}

void lf_take_as_written(lfrt_slot* port) {
  /* The value may point into the old token, which must outlast the copy. */
  lf_token_t* old = port->token;
  lfrt_token_retain(old);
  if (lf_type_info(port)->storage != LF_INLINE && !lf_token_holds_value(port)) {
    lf_hold_token(port, NULL);
    port->length = port->length ? port->length : 1;
  }
  finish(port, true);
  lfrt_token_release(old);
}

bool lf_is_shareable(const lfrt_slot* slot) {
  const lf_type_info_t* info = lf_type_info(slot);
  const lf_token_t* token = slot->token;
  /* A destructor of the user's may not expect another thread, or may use the memory again. */
  bool is_ours = token && (token->owner || token->destructor == free);
  if (!is_ours || token->copy_constructor || !token->element_size) {
    return false;
  }
  if (info->storage == LF_INLINE) {
    return info->copies && memcmp(lf_slot_value(slot), token->value, info->element_size) == 0;
  }
  return lf_token_holds_value(slot) && token->length == slot->length;
}

void lf_publish_slowly(lfrt_slot* port, void (*take)(lfrt_slot*)) {
  const lf_type_info_t* info = lf_type_info(port);
  if (info->storage != LF_INLINE || info->copies || info->fixed_length) {
    take(port);
  } else {
    port->lfrt_hint = port->lfrt_list ? LF_PLAIN_IN_LIST : LF_PLAIN;
  }
  lfrt_set_present(port);
}

/* ---- Copies for readers that write ---- */

lf_token_t* lf_copy_token(const lfrt_slot* slot) {
  const lf_type_info_t* info = lf_type_info(slot);
  lf_token_t* original = slot->token;
  if (!original->value) {
    return original;
  }
  if (slot->lfrt_type->duplicate) {
    return slot->lfrt_type->duplicate(lf_slot_value(slot));
  }
  if (info->copies && !original->copy_constructor && !lf_is_text(info)) {
    return deep_token(slot, LF_SHARE_NOTHING);
  }
  void* value;
  if (original->copy_constructor) {
    value = original->copy_constructor(original->value);
  } else {
    size_t size = original->element_size * original->length;
    if (original->element_size == 0 && lf_is_text(info)) {
      size = strlen(original->value) + 1;
    }
    if (size == 0) {
      return original;
    }
    /* Text from another federate has a terminator beyond its length. */
    value = memcpy(lf_malloc(size + 1), original->value, size);
    ((char*)value)[size] = '\0';
  }
  lf_token_t* copy = lf_token_of(value, original->length, original->element_size);
  /* Only constant text has no destructor, and that of a token with an owner is not for values. */
  copy->destructor = original->destructor && !original->owner ? original->destructor : free;
  copy->copy_constructor = original->copy_constructor;
  return copy;
}

void lf_unshare_outputs(const lfrt_instance* instance, uint32_t member) {
  size_t count;
  lfrt_slot* const* ports = lfrt_slots(instance, member, &count);
  for (size_t i = 0; i < count; i++) {
    lfrt_slot* port = ports[i];
    bool is_inline = lf_type_info(port)->storage == LF_INLINE;
    if (!port->token || __atomic_load_n(&port->token->ref_count, __ATOMIC_ACQUIRE) == 1 ||
        port->is_present || !(is_inline || lf_token_holds_value(port))) {
      continue;
    }
    lf_token_t* copy = lf_copy_token(port);
    lf_assign(port, is_inline ? copy->value : (void*)&copy->value);
    lf_hold_token(port, copy);
  }
}

/* ---- Actions ---- */

interval_t lf_replace_negative_delay(interval_t delay) {
  lf_print_warning("an action was scheduled with the delay " PRINTF_TIME " ns; using 0", delay);
  return 0;
}

static trigger_handle_t schedule(const lfrt_slot* action, interval_t delay, const void* value,
                                 size_t length, lf_token_t* token) {
  delay = delay < 0 ? lf_replace_negative_delay(delay) : delay;
  size_t fixed_length = lf_type_info(action)->fixed_length;
  if (value && lf_is_checked(lf_type_info(action))) {
    lf_check_value(action, value, length);
  }
  return lfrt_schedule(action, delay, value, fixed_length ? fixed_length : length, token);
}

/* The payload of an action that does not own a pointer is its whole value, even a `string`. */
static size_t payload_size(const lfrt_slot* action) {
  const lf_type_info_t* info = lf_type_info(action);
  return info->storage == LF_OWNED ? info->element_size : action->lfrt_type->size;
}

trigger_handle_t lf_schedule_token(void* action, interval_t delay, lf_token_t* token) {
  if (!token) {
    return lf_schedule(action, delay);
  }
  const lf_type_info_t* info = lf_type_info(action);
  bool holds_elements = info->storage == LF_OWNED || (lf_is_text(info) && token->element_size <= 1);
  const void* value = holds_elements ? &token->value : token->value;
  return schedule(action, delay, token->value ? value : NULL, token->length, token);
}

trigger_handle_t lf_schedule_value(void* action, interval_t delay, void* value, int length) {
  lf_token_t* token = lf_new_token(action, value, length);
  token->element_size = payload_size(action);
  if (length >= 0 && !lf_type_info(action)->copies) {
    return lf_schedule_token(action, delay, token);
  }
  lfrt_token_retain(token);
  trigger_handle_t result = -1;
  if (length < 0) {
    lf_print_error("lf_schedule_value was given the length %d", length);
  } else {
    result = lf_schedule_copy(action, delay, value, length);
  }
  lfrt_token_release(token);
  return result;
}

trigger_handle_t lf_schedule_copy(void* action, interval_t delay, const void* value,
                                  size_t length) {
  const lf_type_info_t* info = lf_type_info(action);
  size_t size = payload_size(action);
  bool is_whole = info->storage != LF_OWNED;
  if (!value || (is_whole && length == 0)) {
    return lf_schedule(action, delay);
  }
  if (size == 0) {
    lf_print_error("an action needs a type of known size to carry a copy of a value");
    return -1;
  }
  length = info->fixed_length ? 1 : length;
  bool is_object = ((const lfrt_slot*)action)->lfrt_type->duplicate != NULL;
  if (is_whole && length == 1 && (is_object || !(info->copies || info->needs_token))) {
    return schedule(action, delay, value, 1, NULL);
  }
  lf_token_t* token;
  if (is_whole && length == 1 && lf_is_text(info)) {
    token = text_token(*(const char* const*)value);
  } else if (info->copies) {
    const lf_layout_t* layout = is_whole ? info->layout : info->layout->item;
    token = lf_deep_copy(action, layout, value, length, LF_SHARE_ALL);
    lf_seal_token(info, token);
  } else {
    token = lf_new_token(action, memcpy(lf_malloc(size * length), value, size * length), length);
    token->element_size = size;
  }
  return lf_schedule_token(action, delay, token);
}

trigger_handle_t lf_schedule_int(void* action, interval_t delay, int value) {
  if (payload_size(action) != sizeof value) {
    lf_print_error("lf_schedule_int needs an action of type `int`");
    return -1;
  }
  return lf_schedule_copy(action, delay, &value, 1);
}
