/* How portable types lie in memory, and what the support library does with such values. */
#ifndef LF_LAYOUTS_H
#define LF_LAYOUTS_H

#include "lf_runtime.h"

#ifdef __cplusplus
#define LF_BEGIN_C extern "C" {
#define LF_END_C }
#define LF_STATIC_ASSERT static_assert
/* Without it, C++ may assume that a number is one of the variants. */
#define LF_ENUM_BASE : uint32_t
#else
#define LF_BEGIN_C
#define LF_END_C
#define LF_STATIC_ASSERT _Static_assert
#define LF_ENUM_BASE
#endif

#define LF_UNUSED __attribute__((unused))

LF_BEGIN_C

typedef enum {
  LF_NUMBER,
  LF_BOOL,
  LF_ENUM,
  LF_STRING,
  LF_ARRAY,
  LF_LIST,
  LF_TENSOR,
  LF_OPTIONAL,
  LF_STRUCT
} lf_layout_kind_t;

/* A layout's traits. Most say what its values are, or have anywhere inside them. */
enum {
  LF_WITH_BOOLS = 1,
  LF_WITH_ENUMS = 2,
  LF_WITH_TENSORS = 4,
  /* Strings, lists or tensors. */
  LF_WITH_POINTERS = 8,
  /* A value is the same in memory and in a message. */
  LF_PACKED = 16
};

enum { LF_MOST_DIMENSIONS = 8 };
#define LF_FREE_DIMENSION SIZE_MAX

typedef struct lf_field_t {
  size_t offset;
  const struct lf_layout_t* layout;
} lf_field_t;

/* Memory that the host cannot touch. */
typedef struct lf_device_t {
  /* Returns a buffer with these bytes, to release: the one that has them, unless `must_copy`. */
  void* (*hold)(const lfrt_slot* slot, void* data, size_t size, bool must_copy);
  void (*release)(void* buffer);
} lf_device_t;

typedef struct lf_layout_t {
  lf_layout_kind_t kind;
  unsigned traits;
  size_t size;
  /* Of an array's items, a struct's fields, an enum's variants or a tensor's dimensions. */
  size_t count;
  const struct lf_layout_t* item;
  const lf_field_t* fields;
  /* Of an enum or a tensor, as LF writes it. */
  const char* name;
  const size_t* dimensions;
  /* Where a tensor is, unless on the host. Its messages then have only its shape. */
  const lf_device_t* device;
} lf_layout_t;

/* A `T[]` inside another type. */
typedef struct __attribute__((may_alias)) {
  void* value;
  size_t length;
} lf_any_list_t;

/* A tensor starts with the pointer to its elements. */
static inline size_t* lf_shape_of(const void* tensor) { return (size_t*)tensor + 1; }

/* The bytes of the elements, or SIZE_MAX if there is no such number. */
size_t lf_size_of_shape(const size_t* shape, size_t rank, size_t element_size);
/* Fails the federate, naming the slot, unless the shape is of the tensor's type. Returns its bytes. */
size_t lf_check_shape(const lfrt_slot* slot, const lf_layout_t* tensor, const size_t* shape);

/* Returns whether to go on to the items of a list, which it may have moved. */
typedef bool lf_visitor_t(const lf_layout_t* layout, void* value, void* context);
/* Calls `visitor` for the enums, strings, lists and tensors in some values, in the order of a
 * message. It passes over whatever has none of `traits`. */
void lf_visit(const lf_layout_t* layout, void* values, size_t count, unsigned traits,
              lf_visitor_t* visitor, void* context);

/* Appends a value in the portable format. */
void lf_encode_value(const lf_layout_t* layout, const void* value, lfrt_writer* writer);
/* Gives a new token whose `value` points to the message's value, or returns why it cannot. */
const char* lf_decode_value(const lf_layout_t* layout, const lfrt_part* parts, size_t count,
                            lfrt_token** token);

/* What keeps the memory of a value that depends on more than one allocation. */
typedef struct lf_holdings_t {
  /* From malloc. This struct lies in it. */
  void* memory;
  size_t count;
  struct lf_holding_t {
    void (*release)(void* held);
    void* held;
  }* items;
} lf_holdings_t;

/* Null unless the token has some, and is of this module. */
const lf_holdings_t* lf_holdings_of(const lfrt_token* token);

LF_END_C

#endif
