// What portable types are made of: how to check a value, measure it, and widen it.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "lf_tensor.hh"

namespace lf_support {

// For the innermost tensor of a type, the size of each dimension, or `free_dimension`. Null allows
// any shape.
using Dimensions = const std::uint32_t*;
constexpr std::uint32_t free_dimension = UINT32_MAX;
template <std::uint32_t... Sizes> inline constexpr std::uint32_t dimensions[] = {Sizes...};

// Generated for each LF struct, with `each(value, visit)` to call `visit(field, dimensions)`.
template <class T> struct Fields {
  static constexpr bool exist = false;
  static constexpr bool need_check = false;
};

// Generated for each LF enum.
template <class T> inline constexpr std::uint32_t variant_count = 0;

template <class T> constexpr bool is_list = false;
template <class T> constexpr bool is_list<std::vector<T>> = true;
template <class T> constexpr bool is_array = false;
template <class T, std::size_t N> constexpr bool is_array<std::array<T, N>> = true;
template <class T> constexpr bool is_optional = false;
template <class T> constexpr bool is_optional<std::optional<T>> = true;
template <class T> constexpr bool is_tensor = false;
template <class T, std::size_t N> constexpr bool is_tensor<reactor::Tensor<T, N>> = true;
template <class T> constexpr bool is_text = std::is_same_v<T, std::string>;
template <class T> constexpr bool has_items = is_list<T> || is_array<T>;

// Whether C++ can make a value of it that its LF type does not allow.
template <class T> constexpr bool needs_check() {
  if constexpr (has_items<T> || is_optional<T>) {
    return needs_check<typename T::value_type>();
  } else {
    return is_tensor<T> || variant_count<T> > 0 || Fields<T>::need_check;
  }
}

template <class Shape> void check_shape(const Shape& shape, Dimensions allowed) {
  bool fits = true;
  for (std::size_t i = 0; allowed && i < shape.size(); i++) {
    fits &= allowed[i] == free_dimension || allowed[i] == shape[i];
  }
  if (fits) {
    return;
  }
  std::string given, wanted;
  for (std::size_t i = 0; i < shape.size(); i++) {
    given += (i ? ", " : "") + std::to_string(shape[i]);
    wanted += (i ? ", " : "") + (allowed[i] == free_dimension ? "_" : std::to_string(allowed[i]));
  }
  refuse("a tensor has the shape [" + given + "], where its type has [" + wanted + "]");
}

template <class T> void check(const T& value, [[maybe_unused]] Dimensions allowed) {
  if constexpr (!needs_check<T>()) {
    return;
  } else if constexpr (is_tensor<T>) {
    check_shape(value.shape(), allowed);
  } else if constexpr (has_items<T>) {
    for (const auto& item : value) {
      check(item, allowed);
    }
  } else if constexpr (is_optional<T>) {
    if (value) {
      check(*value, allowed);
    }
  } else if constexpr (Fields<T>::exist) {
    Fields<T>::each(value, [](const auto& field, Dimensions its) { check(field, its); });
  } else if (static_cast<std::uint32_t>(value) >= variant_count<T>) {
    refuse(std::to_string(static_cast<std::uint32_t>(value)) + " is no variant of its enum");
  }
}

// Gives the tensors in a value that has just been made their fixed dimensions, and zeros.
template <class T> void give_shapes(T& value, [[maybe_unused]] Dimensions allowed) {
  if constexpr (is_tensor<T>) {
    typename T::Shape shape = {};
    for (std::size_t i = 0; allowed && i < shape.size(); i++) {
      shape[i] = allowed[i] == free_dimension ? 0 : allowed[i];
    }
    value = T::zeros(shape);
  } else if constexpr (is_array<T> && needs_check<T>()) {
    for (auto& item : value) {
      give_shapes(item, allowed);
    }
  } else if constexpr (Fields<T>::exist) {
    Fields<T>::each(value, [](auto& field, Dimensions its) { give_shapes(field, its); });
  }
}

// The bytes that it keeps alive beyond its own, as far as its type tells.
template <class T> std::size_t bytes_beyond([[maybe_unused]] const T& value) {
  std::size_t size = 0;
  if constexpr (is_text<T> || is_tensor<T>) {
    size = value.size() * sizeof *value.data();
  } else if constexpr (has_items<T>) {
    using Item = typename T::value_type;
    size = is_list<T> ? value.size() * sizeof(Item) : 0;
    if constexpr (!std::is_trivially_copyable_v<Item>) {
      for (const auto& item : value) {
        size += bytes_beyond(item);
      }
    }
  } else if constexpr (is_optional<T>) {
    size = value ? bytes_beyond(*value) : 0;
  } else if constexpr (Fields<T>::exist) {
    Fields<T>::each(value, [&](const auto& field, Dimensions) { size += bytes_beyond(field); });
  }
  return size;
}

// A parameter's value in another type, which the compiler has found to hold it.
template <class To, class From> To widened(const From& from) {
  if constexpr (std::is_same_v<To, From>) {
    return from;
  } else if constexpr (is_optional<To> && is_optional<From>) {
    return from ? To(widened<typename To::value_type>(*from)) : To();
  } else if constexpr (is_optional<To>) {
    return widened<typename To::value_type>(from);
  } else if constexpr (is_tensor<To>) {
    typename To::Shape shape = {from.size()};
    if constexpr (is_tensor<From>) {
      shape = from.shape();
    }
    To to = To::lend(shape);
    std::uninitialized_copy(from.begin(), from.end(), to.edit().begin());
    return to;
  } else if constexpr (has_items<To> || (is_text<To> && is_list<From>)) {
    To to = {};
    if constexpr (!is_array<To>) {
      to.resize(from.size());
    }
    reactor::validate(to.size() == from.size(), "a list does not have the length of its array");
    for (std::size_t i = 0; i < to.size(); i++) {
      to[i] = widened<typename To::value_type>(from[i]);
    }
    return to;
  } else {
    return static_cast<To>(from);
  }
}

} // namespace lf_support
