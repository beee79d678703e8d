/* How generated code gives variables their first values: as bytes in C, and as objects in C++. */
#ifndef LF_VALUES_H
#define LF_VALUES_H

#include <string.h>

#ifndef __cplusplus

#define lf_clear(variable) memset((void*)&(variable), 0, sizeof(variable))
#define lf_copy_items(place, items) memcpy((void*)(place), (items), sizeof(items))

#else

#include <new>
#include <type_traits>
#include <utility>

template <typename T> void lf_clear(T& variable) {
  if constexpr (std::is_trivial_v<T>) {
    memset((void*)&variable, 0, sizeof variable);
  } else if constexpr (std::is_array_v<T>) {
    for (auto& item : variable) {
      lf_clear(item);
    }
  } else {
    variable = T();
  }
}

/* The memory at `place` holds nothing that needs to be freed. */
template <typename T, size_t count> void lf_copy_items(T* place, T (&items)[count]) {
  if constexpr (std::is_trivially_copyable_v<T>) {
    memcpy((void*)place, items, sizeof items);
  } else {
    for (size_t i = 0; i < count; i++) {
      new (place + i) T(std::move(items[i]));
    }
  }
}

/* `T(arguments)`, or `T{arguments}` for a plain struct. */
template <typename T, typename... Arguments> T lf_make(Arguments&&... arguments) {
  if constexpr (std::is_constructible_v<T, Arguments...>) {
    return T(std::forward<Arguments>(arguments)...);
  } else {
    return T{std::forward<Arguments>(arguments)...};
  }
}

/* Gives the zeroed values of some slots their default, if their type needs more than zeros. */
template <typename Slot> void lf_construct_values(Slot** slots, int count) {
  using T = decltype(Slot::value);
  if constexpr (std::is_class_v<T> && std::is_default_constructible_v<T> && !std::is_trivial_v<T>) {
    for (int i = 0; i < count; i++) {
      new (&slots[i]->value) T();
    }
  }
}

#endif
#endif
