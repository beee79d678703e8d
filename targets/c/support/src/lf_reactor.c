#include "lf_reactor.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "lf_internal.h"

void lf_request_stop(void) { lfrt_request_stop(LF_FEDERATE, 0); }

bool lf_check_deadline(LF_UNUSED void* self, bool invoke_handler) {
  /* The end of the handler must not release what the body holds. */
  lf_reaction_t of_body = lf_swap_reaction((lf_reaction_t){0});
  bool has_passed = lfrt_check_deadline(invoke_handler);
  lf_swap_reaction(of_body);
  return has_passed;
}

void lf_update_deadline(LF_UNUSED void* self, interval_t deadline) {
  lfrt_update_deadline(deadline);
}

void lf_watchdog_start(watchdog_t* watchdog, interval_t extra_timeout) {
  lfrt_watchdog_start(watchdog->instance, watchdog->index, extra_timeout);
}

void lf_watchdog_stop(watchdog_t* watchdog) {
  lfrt_watchdog_stop(watchdog->instance, watchdog->index);
}

int register_user_trace_event(LF_UNUSED void* self, const char* description) {
  return description != NULL;
}

void tracepoint_user_event(LF_UNUSED void* self, const char* description) {
  lfrt_trace_event(LF_FEDERATE, description);
}

void tracepoint_user_value(LF_UNUSED void* self, const char* description, long long value) {
  lfrt_trace_value(LF_FEDERATE, description, value);
}

/* ---- Memory ---- */

static void* or_fail(void* memory, size_t size) {
  if (!memory) {
    lf_print_error_and_exit("cannot allocate %zu bytes", size);
  }
  return memory;
}

void* lf_malloc(size_t size) { return or_fail(malloc(size ? size : 1), size); }

void* lf_allocate_reactor(size_t size, size_t align) {
  return lfrt_allocate(LF_FEDERATE, size, align);
}

static void* allocate_for_run(size_t size) {
  return lfrt_allocate(LF_FEDERATE, size, _Alignof(max_align_t));
}

void lf_begin_reactor(self_base_t* base, const lfrt_instance* instance, int bank_index) {
  *base = (self_base_t){.instance = instance, .bank_index = bank_index};
}

void* lf_allocate(size_t count, size_t size, struct allocation_record_t** owner) {
  void* memory = or_fail(count && size ? calloc(count, size) : malloc(1), count * size);
  if (owner) {
    lfrt_on_destroy(LF_FEDERATE, free, memory);
  }
  return memory;
}

struct allocation_record_t {
  struct allocation_record_t* older;
  const void* key;
  void* memory;
};

void* lf_keep(self_base_t* base, const void* key, const void* bytes, size_t size) {
  struct allocation_record_t* block = key ? base->allocations : NULL;
  while (block && block->key != key) {
    block = block->older;
  }
  void* memory = block ? block->memory : allocate_for_run(size);
  if (key && !block) {
    block = allocate_for_run(sizeof *block);
    *block = (struct allocation_record_t){base->allocations, key, memory};
    base->allocations = block;
  }
  return bytes ? memcpy(memory, bytes, size) : memset(memory, 0, size);
}

static bool shape_tensor(const lf_layout_t* layout, void* value, void* base) {
  if (layout->kind != LF_TENSOR) {
    return false;
  }
  for (size_t i = 0; i < layout->count; i++) {
    size_t size = layout->dimensions[i];
    lf_shape_of(value)[i] = size == LF_FREE_DIMENSION ? 0 : size;
  }
  size_t size = lf_size_of_items(layout, value);
  void* data = size > 0 ? lf_keep(base, value, NULL, size) : NULL;
  memcpy(value, &data, sizeof data);
  return false;
}

void lf_shape_tensors(self_base_t* base, const lf_layout_t* layout, void* state) {
  lf_visit(layout, state, 1, LF_WITH_TENSORS, shape_tensor, base);
}

/* ---- Members ---- */

void lf_load_mask(lf_mask_t* mask, const char* file) {
  if (mask->is_loaded) {
    return;
  }
  *mask = (lf_mask_t){.is_loaded = true};
  char path[2 * PATH_MAX];
  snprintf(path, sizeof path, "%s/%s", lfrt_directory(LF_FEDERATE), file);
  FILE* stream = fopen(path, "rbe");
  if (!stream) {
    return;
  }
  struct stat status;
  if (fstat(fileno(stream), &status) == 0) {
    mask->size = status.st_size;
    mask->bits = allocate_for_run(mask->size);
    mask->is_known = fread(mask->bits, 1, mask->size, stream) == mask->size;
  }
  fclose(stream);
}

void* lf_slots(const self_base_t* base, uint32_t member) {
  size_t count;
  return (void*)lfrt_slots(base->instance, member, &count);
}

int lf_width(const self_base_t* base, uint32_t member) {
  size_t count;
  lfrt_slots(base->instance, member, &count);
  return (int)count;
}

static size_t slot_size(const lfrt_slot* slot) {
  return (char*)lf_slot_value(slot) - (char*)slot + slot->lfrt_type->size;
}

void* lf_mutable_create(self_base_t* base, uint32_t member, lf_mutable_t* input) {
  input->originals = lf_slots(base, member);
  input->width = lf_width(base, member);
  input->copies = lf_keep(base, NULL, NULL, input->width * sizeof *input->copies);
  for (size_t i = 0; i < input->width; i++) {
    const lfrt_slot* original = input->originals[i];
    size_t align = original->lfrt_type->align;
    align = align > _Alignof(lfrt_slot) ? align : _Alignof(lfrt_slot);
    input->copies[i] = lfrt_allocate(LF_FEDERATE, slot_size(original), align);
  }
  return input->copies;
}

void lf_mutable_open(lf_mutable_t* input) {
  if (input->depth++ > 0) {
    return;
  }
  for (size_t i = 0; i < input->width; i++) {
    const lfrt_slot* original = input->originals[i];
    /* A slot that another language writes has no info, and no token. */
    const lf_type_info_t* info = lf_type_info(original);
    lfrt_slot* copy = memcpy(input->copies[i], original, sizeof *original);
    copy->lfrt_list = NULL;
    copy->lfrt_hint = LF_MUTABLE_COPY;
    lf_assign(copy, lf_slot_value(original));
    lfrt_token_retain(copy->token);
    if (copy->is_present && copy->token && (info->storage != LF_INLINE || info->copies)) {
      lf_take_token(copy, lf_copy_token(original));
      copy->length = original->length;
    }
  }
}

void lf_mutable_close(lf_mutable_t* input) {
  if (--input->depth > 0) {
    return;
  }
  for (size_t i = 0; i < input->width; i++) {
    lf_hold_token(input->copies[i], NULL);
  }
}
