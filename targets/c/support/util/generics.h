/* Questions about types, for generic reactors in C. The compiler answers them. */
#ifndef GENERICS_H
#define GENERICS_H

#define var __auto_type

#define lf_is_type_equal(one_type, other_type) __builtin_types_compatible_p(one_type, other_type)
#define lf_is_same(type, value) lf_is_type_equal(type, __typeof__(value))
#define lf_is_same_type(one, other) lf_is_same(__typeof__(one), other)

#define lf_is_pointer_or_array(value)                                                              \
  (__builtin_classify_type(value) == __builtin_classify_type((void*)0))
/* An array as a pointer to its first item, a pointer as it is, and anything else as null. */
#define lf_decay(value) (__builtin_choose_expr(lf_is_pointer_or_array(value), value, (char*)0) + 0)
#define lf_is_pointer(value) lf_is_same_type(value, lf_decay(value))
/* The variable if it is a pointer, or else its address. */
#define lf_get_pointer(variable) __builtin_choose_expr(lf_is_pointer(variable), variable, &(variable))

/* The variable `right`, its address or what it points to: whichever can be assigned to `left`. */
#define lf_to_left_type(left, right)                                                               \
  __builtin_choose_expr(lf_is_pointer_or_array(left), lf_as_address(right), *lf_as_address(right))
#define lf_as_address(variable)                                                                    \
  __builtin_choose_expr(lf_is_pointer_or_array(variable), variable, &(variable))

#endif
