/* What a reaction holds until it ends: its loans, and its writable copies. */
#include "lf_loans.h"

#include <search.h>

#include "lf_internal.h"
#include "lf_reactor.h"

struct lf_held_t {
  struct lf_held_t* older;
  lf_token_t* token;
  bool is_in_tree;
};

static __thread lf_reaction_t current;

lf_reaction_t lf_swap_reaction(lf_reaction_t other) {
  lf_reaction_t outer = current;
  current = other;
  return outer;
}

static void hold(lf_token_t* token, bool is_in_tree) {
  struct lf_held_t* held = lf_malloc(sizeof *held);
  *held = (struct lf_held_t){current.newest, token, is_in_tree};
  current.newest = held;
  lfrt_token_retain(token);
}

/* Loans that overlap count as equal. An empty one takes a byte, so that it can be found. */
static int compare(const void* one, const void* other) {
  const lf_token_t *left = one, *right = other;
  uintptr_t first = (uintptr_t)left->value, second = (uintptr_t)right->value;
  if (first < second) {
    return second - first < left->length ? 0 : -1;
  }
  return first == second || first - second < right->length ? 0 : 1;
}

void lf_release_held(void) {
  while (current.newest) {
    struct lf_held_t* held = current.newest;
    current.newest = held->older;
    if (held->is_in_tree) {
      tdelete(held->token, &current.loans, compare);
    }
    lfrt_token_release(held->token);
    free(held);
  }
}

bool lf_makes_writable_copies;

lf_token_t* lf_writable_copy(void* port) {
  const lfrt_slot* slot = port;
  if (!slot->token) {
    return NULL;
  }
  __atomic_store_n(&lf_makes_writable_copies, true, __ATOMIC_RELAXED);
  lf_token_t* copy = lf_copy_token(slot);
  hold(copy, false);
  return copy;
}

/* ---- Loans ---- */

void lf_open_loans(void) { current.takes_loans = true; }

void lf_close_loans(void) {
  current.takes_loans = false;
  lf_release_held();
}

void lf_add_loan(const lfrt_slot* port, void* bytes, size_t size, void (*release)(void*),
                 void* owner) {
  if (!current.takes_loans) {
    release(owner);
    lf_print_error_and_exit("memory inside a value for `%s` can be lent only on the thread of a "
                            "reaction that may set it", lfrt_slot_name(port));
  }
  lf_token_t* loan = lfrt_token_new(bytes, size, release);
  loan->owner = owner;
  lf_token_t** node = tsearch(loan, &current.loans, compare);
  if (!node) {
    lf_print_error_and_exit("there is no memory left for a loan");
  }
  hold(loan, *node == loan);
}

lf_token_t* lf_find_loan(const void* address) {
  if (!current.loans) {
    return NULL;
  }
  lf_token_t** node = tfind(&(lf_token_t){.value = (void*)address}, &current.loans, compare);
  return node ? *node : NULL;
}

static void* lend(const lfrt_slot* port, size_t size) {
  void* bytes;
  lfrt_block* block = lfrt_block_new(LF_FEDERATE, size ? size : 1, &bytes);
  if (!block) {
    const char* reason = size > LF_LARGEST_BLOCK ? "the limit is 1 GiB" : "there is no memory left";
    lf_print_error_and_exit("cannot lend %zu bytes for `%s`: %s", size, lfrt_slot_name(port),
                            reason);
  }
  lf_add_loan(port, bytes, size, lfrt_block_release, block);
  return bytes;
}

void lf_refuse_loan_of_pointers(const lfrt_slot* port) {
  lf_print_error_and_exit("`%s` cannot be lent items that have strings, lists or tensors in them",
                          lfrt_slot_name(port));
}

void* lf_lend_list_in(const lfrt_slot* port, void* list, size_t item_size, size_t count) {
  void* items = lend(port, lf_times(item_size, count));
  *(lf_any_list_t*)list = (lf_any_list_t){items, count};
  return items;
}

void* lf_lend_tensor_in(const lfrt_slot* port, void* tensor, size_t item_size, size_t rank,
                        const size_t* shape) {
  void* data = lend(port, lf_size_of_shape(shape, rank, item_size));
  memcpy(tensor, &data, sizeof data);
  memcpy(lf_shape_of(tensor), shape, rank * sizeof *shape);
  return data;
}

/* Any thread may lend a whole port, which then holds the memory. Returns what `end_loan` needs. */
static lf_reaction_t begin_loan(const lfrt_slot* port) {
  if (lf_type_info(port)->is_on_device) {
    lf_print_error_and_exit("`%s` is `@device`, so use lf_device_array or lf_device_tensor",
                            lfrt_slot_name(port));
  }
  return current.takes_loans ? current : lf_swap_reaction((lf_reaction_t){.takes_loans = true});
}

static void end_loan(lf_reaction_t outer) {
  if (!outer.takes_loans) {
    lf_release_held();
    current = outer;
  }
}

void* lf_lend_array(lfrt_slot* port, size_t count) {
  const lf_type_info_t* info = lf_type_info(port);
  if (info->copies) {
    lf_refuse_loan_of_pointers(port);
  }
  if (info->fixed_length && count != info->fixed_length) {
    lf_print_error_and_exit("`%s` was given %zu elements, but its type has %zu",
                            lfrt_slot_name(port), count, info->fixed_length);
  }
  if (info->storage == LF_INLINE && info->fixed_length) {
    lf_take_value(port);
    return lf_slot_value(port);
  }
  if (info->storage == LF_INLINE || info->element_size == 0) {
    lf_print_error_and_exit("lf_array cannot tell the size of the items of `%s`; declare it as "
                            "`T[]`", lfrt_slot_name(port));
  }
  lf_reaction_t outer = begin_loan(port);
  void* items = lend(port, lf_times(count, info->element_size));
  lf_store_pointer(port, items, count);
  lf_take_array(port, count);
  end_loan(outer);
  return items;
}

void* lf_lend_tensor(lfrt_slot* port, const size_t* shape) {
  const lf_layout_t* layout = lf_type_info(port)->layout;
  if (!layout || layout->kind != LF_TENSOR) {
    lf_print_error_and_exit("lf_tensor was given `%s`, which is no tensor", lfrt_slot_name(port));
  }
  lf_check_shape(port, layout, shape);
  lf_reaction_t outer = begin_loan(port);
  lf_lend_tensor_in(port, lf_slot_value(port), layout->item->size, layout->count, shape);
  lf_take_value(port);
  end_loan(outer);
  return lf_slot_pointer(port);
}

void lf_finish_outputs(const lfrt_instance* instance, uint32_t member) {
  size_t count;
  lfrt_slot* const* ports = lfrt_slots(instance, member, &count);
  for (size_t i = 0; i < count; i++) {
    if (ports[i]->is_present) {
      if (lf_is_checked(lf_type_info(ports[i]))) {
        lf_check_value(ports[i], lf_slot_value(ports[i]), ports[i]->length);
      }
      lf_seal_port(ports[i]);
    }
  }
}
