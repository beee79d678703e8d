/* How generated code describes the type of a port or an action. */
#ifndef LF_TYPE_INFO_H
#define LF_TYPE_INFO_H

#include "lf_layouts.h"

LF_BEGIN_C

/* Defined in lf_main.c. Through it, any thread can tell the runtime which federate it means. */
extern __attribute__((visibility("hidden"))) lfrt_module lf_this_module;
#define LF_FEDERATE (lf_this_module.federate)

typedef enum {
  /* The value is in the slot. */
  LF_INLINE,
  /* The slot holds a pointer, which lf_set takes over. */
  LF_OWNED,
  /* The slot holds a pointer, which lf_set does not take over. */
  LF_BORROWED
} lf_storage_t;

/* Which bits of an element are part of its value. The build finds that in the compiler's debug
 * information, and leaves it in a file. */
typedef struct lf_mask_t {
  bool is_loaded;
  bool is_known;
  /* 0 if the type has no padding. */
  size_t size;
  uint8_t* bits;
} lf_mask_t;

/* Does nothing the second time. `file` is below the output folder. */
void lf_load_mask(lf_mask_t* mask, const char* file);

/* What `lfrt_type::data` points to. */
typedef struct lf_type_info_t {
  lf_storage_t storage;
  /* Of what the pointer points to (0 if that is unknown), or else of the whole value. */
  size_t element_size;
  /* The n of `T[n]`, or else 0. */
  size_t fixed_length;
  /* Null unless the type is portable. */
  const lf_layout_t* layout;
  /* The same with its tensors on the host. */
  const lf_layout_t* host_layout;
  /* Whether setting a value copies, or shares, all that it points to. */
  bool copies;
  /* Whether some code may ask for the token of an inline payload. */
  bool needs_token;
  /* Whether a reaction may write again to the lists that the port has from an earlier tag. */
  bool is_rewritten;
  bool is_on_device;
  /* The ProtobufCMessageDescriptor, where a connection uses `serializer "proto"`. */
  const void* message;
  /* Where a value that may have padding is encoded as its bytes. */
  const lf_mask_t* mask;
} lf_type_info_t;

static inline const lf_type_info_t* lf_type_info(const lfrt_slot* slot) {
  return (const lf_type_info_t*)slot->lfrt_type->data;
}

static inline void* lf_slot_value(const lfrt_slot* slot) {
  size_t align = slot->lfrt_type->align;
  return (char*)slot + (sizeof(lfrt_slot) + align - 1) / align * align;
}

/* Makes the slot hold `token`, which may be null, in place of the one that it had. */
void lf_hold_token(lfrt_slot* slot, lfrt_token* token);

/* Stores a copy of an inline value that points to more, as lf_set does, but leaves `is_present`. */
void lf_store_copy(lfrt_slot* slot, const void* value);
/* Whether the slot's value has a tensor with these bytes among its elements. */
bool lf_has_tensor(const lfrt_slot* slot, const void* bytes, size_t size);

/* For `lfrt_type`. The first two have the portable and native encodings. */
const char* lf_encode(const lfrt_slot* slot, uint32_t encoding, lfrt_writer* writer);
const char* lf_decode(lfrt_slot* slot, uint32_t encoding, const lfrt_part* parts, size_t count);
bool lf_is_shareable(const lfrt_slot* slot);
/* For a port whose pointer may stay the sender's. */
const char* lf_encode_borrowed(const lfrt_slot* slot, uint32_t encoding, lfrt_writer* writer);
/* Zeroes the padding in a copy of some elements. Returns null, or why they must not be sent. */
const char* lf_clear_padding(const lf_type_info_t* info, uint8_t* bytes, size_t size);
/* For an action, whose payload it leaves as lf_schedule_copy would. */
const char* lf_decode_payload(lfrt_slot* slot, uint32_t encoding, const lfrt_part* parts, size_t count);

/* Stores in `place` the value that a run gives to a parameter, and returns false if it gives none.
 * A list must have `least` items or more. */
bool lf_read_argument(const lfrt_argument* argument, const lf_layout_t* layout, size_t least,
                      void* place);

LF_END_C

#endif
