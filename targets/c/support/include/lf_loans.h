/* Writing values where their readers will find them, and keeping what has been read. */
#ifndef LF_LOANS_H
#define LF_LOANS_H

#include "lf_ports.h"

/* Sets a port of type `T[]`, `T*` or `T[n]` to `count` items, and returns them to be filled before
 * the reaction ends. */
#define lf_array(port, count)                                                                      \
  ((LF_LENT((port)->value))lf_lend_array((lfrt_slot*)(port), (count)))

/* Likewise for a tensor, given all its dimensions. */
#define lf_tensor(port, ...)                                                                       \
  ((LF_LENT((port)->value.data))lf_lend_tensor((lfrt_slot*)(port),                                 \
                                               LF_SHAPE_FOR((port)->value, __VA_ARGS__)))

/* These two point a list or a tensor inside your value at new items, and return them. Setting a
 * port to the value, in the same reaction, does not copy the items. */
#define lf_array_in(port, list, count)                                                             \
  ((LF_LENT((list).value))lf_lend_list_in((const lfrt_slot*)(port), &(list),                       \
                                          sizeof *(list).value, (count)))
#define lf_tensor_in(port, tensor, ...)                                                            \
  ((LF_LENT((tensor).data))lf_lend_tensor_in((const lfrt_slot*)(port), &(tensor),                  \
                                             sizeof *(tensor).data, LF_RANK(tensor),               \
                                             LF_SHAPE_FOR(tensor, __VA_ARGS__)))

/* How many elements a tensor has. */
#define lf_tensor_length(tensor) lf_size_of_shape((tensor).shape, LF_RANK(tensor), 1)

LF_BEGIN_C

/* Keeps all that the value of an input or an action points to, until lf_release. Returns null if the
 * port owns nothing. */
static inline lf_token_t* lf_retain(const void* port_or_action) {
  lf_token_t* token = ((const lfrt_slot*)port_or_action)->token;
  lfrt_token_retain(token);
  return token;
}

/* It accepts null, and any thread may call it. */
static inline void lf_release(lf_token_t* token) { lfrt_token_release(token); }

/* ---- What the macros above use ---- */

void* lf_lend_array(lfrt_slot* port, size_t count);
void* lf_lend_tensor(lfrt_slot* port, const size_t* shape);
void* lf_lend_list_in(const lfrt_slot* port, void* list, size_t item_size, size_t count);
void* lf_lend_tensor_in(const lfrt_slot* port, void* tensor, size_t item_size, size_t rank,
                        const size_t* shape);

/* A loan is memory that ports share, and do not copy, until the end of the reaction that adds it.
 * It is a token of `length` bytes, whose `owner` is what its destructor needs. */
void lf_add_loan(const lfrt_slot* port, void* bytes, size_t size, void (*release)(void*),
                 void* owner);
/* The loan of this thread's reaction in which the address lies, or null. */
lf_token_t* lf_find_loan(const void* address);

/* For generated code, around a reaction that may use loans. */
void lf_open_loans(void);
void lf_close_loans(void);

LF_END_C

#define LF_RANK(tensor) (sizeof(tensor).shape / sizeof(size_t))
#define LF_WRONG_RANK "a tensor needs one number for each of its dimensions"

#ifdef __cplusplus

#include <type_traits>

template <typename Pointer> struct lf_lent {
  using item = std::remove_const_t<std::remove_pointer_t<std::decay_t<Pointer>>>;
  static_assert(std::is_pointer_v<std::decay_t<Pointer>>, "only an array or a tensor can be lent");
  static_assert(std::is_trivially_copyable_v<item>, "objects with constructors cannot be lent");
};
#define LF_LENT(pointer) typename lf_lent<decltype(pointer)>::item*

template <size_t rank> struct lf_shape {
  size_t sizes[rank];

  template <typename... Sizes> lf_shape(Sizes... each) : sizes{static_cast<size_t>(each)...} {
    static_assert(sizeof...(each) == rank, LF_WRONG_RANK);
  }
  operator const size_t*() const { return sizes; }
};
#define LF_SHAPE_FOR(tensor, ...) lf_shape<LF_RANK(tensor)>(__VA_ARGS__)

#else

#define LF_LENT(pointer) __typeof__(&(pointer)[0])
#define LF_SHAPE_FOR(tensor, ...)                                                                  \
  ((void)sizeof(struct {                                                                           \
     _Static_assert(sizeof((size_t[]){__VA_ARGS__}) == sizeof(tensor).shape, LF_WRONG_RANK);       \
     char lf_unused;                                                                               \
   }),                                                                                             \
   (const size_t[]){__VA_ARGS__})

#endif
#endif
