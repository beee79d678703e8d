/* The memory of a value that is being decoded or copied. */
#include "lf_internal.h"

void* lf_reserve(lf_builder_t* builder, size_t size, size_t align) {
  size_t start = (builder->used + sizeof(uint64_t) - 1) / sizeof(uint64_t) * sizeof(uint64_t);
  size_t slack = align > sizeof(uint64_t) ? align - sizeof(uint64_t) : 0;
  if (size > PTRDIFF_MAX || start + slack + size > PTRDIFF_MAX) {
    lf_print_error_and_exit("cannot allocate %zu bytes", size);
  }
  builder->used = start + slack + size;
  if (!builder->heap) {
    return NULL;
  }
  char* place = builder->heap + start;
  return place + (-(uintptr_t)place & (align - 1));
}

void lf_add_holding(lf_builder_t* builder, void (*release)(void*), void* held, size_t size) {
  if (!builder->heap) {
    builder->holding_count++;
    return;
  }
  builder->holdings->items[builder->holdings->count++] = (struct lf_holding_t){release, held};
  builder->held_size += size;
}

void* lf_reserve_items(lf_builder_t* builder, const lf_layout_t* layout, size_t size,
                       bool may_share, lfrt_block** block) {
  *block = NULL;
  if (!may_share || !lf_is_for_block(layout, size)) {
    return lf_reserve(builder, size, layout->kind == LF_TENSOR && size > 0 ? LF_TENSOR_ALIGN : 1);
  }
  void* bytes = NULL;
  if (builder->heap && !(*block = lfrt_block_new(LF_FEDERATE, size, &bytes))) {
    lf_print_error_and_exit("cannot allocate %zu bytes", size);
  }
  lf_add_holding(builder, lfrt_block_release, *block, size);
  return bytes;
}

void lf_start_building(lf_builder_t* builder) {
  size_t count = builder->holding_count;
  size_t size = count > 0 ? sizeof(lf_holdings_t) + count * sizeof(struct lf_holding_t) : 0;
  lf_reserve(builder, size, 1);
  char* heap = lf_malloc(builder->used);
  lf_holdings_t* holdings = count > 0 ? (lf_holdings_t*)(heap + builder->used - size) : NULL;
  if (holdings) {
    *holdings = (lf_holdings_t){heap, 0, (struct lf_holding_t*)(holdings + 1)};
  }
  *builder = (lf_builder_t){.heap = heap, .holdings = holdings};
}

static void release_holdings(void* owner) {
  const lf_holdings_t* holdings = owner;
  for (size_t i = 0; i < holdings->count; i++) {
    holdings->items[i].release(holdings->items[i].held);
  }
  free(holdings->memory);
}

const lf_holdings_t* lf_holdings_of(const lfrt_token* token) {
  return token->destructor == release_holdings ? token->owner : NULL;
}

lf_token_t* lf_built_token(const lf_builder_t* builder, void* value, size_t length,
                           size_t element_size) {
  lf_token_t* token = lf_token_of(value, length, element_size);
  token->footprint = builder->used + builder->held_size;
  if (builder->holdings) {
    token->owner = builder->holdings;
    token->destructor = release_holdings;
  }
  return token;
}
