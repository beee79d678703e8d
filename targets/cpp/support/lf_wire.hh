// The wire format of portable types.
#pragma once

#include <algorithm>

#include "lf_portable.hh"

namespace lf_support {

// Whether any bytes are a value of it, and lie in memory as on the wire.
template <class T>
constexpr bool is_number = !(std::is_same_v<T, bool> || std::is_enum_v<T> || is_text<T> ||
                             has_items<T> || is_optional<T> || is_tensor<T> || Fields<T>::exist);

inline void write_bytes(lfrt_writer* writer, const void* bytes, std::size_t size) {
  if (size > 0) {
    std::memcpy(lfrt_write(writer, size), bytes, size);
  }
}

template <class T> void encode(lfrt_writer* writer, const T& value) {
  if constexpr (is_tensor<T>) {
    write_bytes(writer, value.shape().data(), sizeof value.shape());
    if (value.size() > 0) {
      lfrt_write_items(writer, value.data(), T::bytes_of(value.shape()), value.block_to_send());
    }
  } else if constexpr (has_items<T> || is_text<T>) {
    using Item = typename T::value_type;
    if constexpr (!is_array<T>) {
      encode<std::uint64_t>(writer, value.size());
    }
    if constexpr (!is_number<Item>) {
      for (const auto& item : value) {
        encode<Item>(writer, item);
      }
    } else if constexpr (!is_list<T>) {
      write_bytes(writer, value.data(), value.size() * sizeof(Item));
    } else if (!value.empty()) {
      lfrt_write_items(writer, value.data(), value.size() * sizeof(Item), nullptr);
    }
  } else if constexpr (is_optional<T>) {
    encode(writer, value.has_value());
    if (value) {
      encode(writer, *value);
    }
  } else if constexpr (Fields<T>::exist) {
    Fields<T>::each(value, [&](const auto& field, Dimensions) { encode(writer, field); });
  } else {
    write_bytes(writer, &value, sizeof value);
  }
}

// A message from outside the process, so nothing in it is trusted.
class Reader {
  const lfrt_part* part_;
  std::size_t offset_ = 0, left_ = 0;

  // Some bytes must be left.
  void skip_finished_parts() {
    for (; offset_ == part_->size; part_++) {
      offset_ = 0;
    }
  }

public:
  Reader(const lfrt_part* parts, std::size_t count) : part_(parts) {
    for (std::size_t i = 0; i < count; i++) {
      left_ += parts[i].size;
    }
  }

  void expect(std::size_t count, std::size_t size = 1) const {
    if (count > left_ / size) {
      refuse("the message is too short for its type");
    }
  }

  void expect_end() const {
    if (left_ > 0) {
      refuse("the message is too long for its type");
    }
  }

  void read(void* to, std::size_t size) {
    expect(size);
    left_ -= size;
    for (auto* next = static_cast<std::uint8_t*>(to); size > 0;) {
      skip_finished_parts();
      const std::size_t piece = std::min(size, part_->size - offset_);
      std::memcpy(next, part_->bytes + offset_, piece);
      next += piece, offset_ += piece, size -= piece;
    }
  }

  std::string rest() {
    std::string bytes(left_, 0);
    read(bytes.data(), bytes.size());
    return bytes;
  }

  template <class T, std::size_t Rank>
  void read_elements(reactor::Tensor<T, Rank>& to, const std::array<std::size_t, Rank>& shape) {
    using Tensor = reactor::Tensor<T, Rank>;
    const std::size_t size = Tensor::bytes_of(shape);
    expect(size);
    if (size >= LFRT_LEAST_SHARED) {
      skip_finished_parts();
      const bool can_stay = part_->block && offset_ == 0 && part_->size == size &&
                            reinterpret_cast<std::uintptr_t>(part_->bytes) % alignof(T) == 0;
      if (auto* block = can_stay ? lfrt_block_find(federate(), part_->bytes, size) : nullptr) {
        to = Tensor::in_block(shape, lfrt_block_view(block, part_->bytes), block);
        offset_ = size, left_ -= size;
        return;
      }
    }
    to = Tensor::lend(shape);
    read(to.edit().data(), size);
  }
};

template <class T> void decode(Reader& reader, T& value, Dimensions allowed = nullptr);

template <class T> T decoded(Reader& reader, Dimensions allowed = nullptr) {
  T value = {};
  decode(reader, value, allowed);
  return value;
}

template <class T> void decode(Reader& reader, T& value, [[maybe_unused]] Dimensions allowed) {
  if constexpr (std::is_same_v<T, bool>) {
    const auto byte = decoded<std::uint8_t>(reader);
    if (byte > 1) {
      refuse("the message has a `bool` that is neither 0 nor 1");
    }
    value = byte;
  } else if constexpr (is_tensor<T>) {
    const auto shape = decoded<typename T::Shape>(reader);
    check_shape(shape, allowed);
    reader.read_elements(value, shape);
  } else if constexpr (has_items<T> || is_text<T>) {
    using Item = typename T::value_type;
    if constexpr (is_array<T> && is_number<Item>) {
      reader.read(value.data(), value.size() * sizeof(Item));
    } else if constexpr (is_array<T>) {
      for (Item& item : value) {
        decode(reader, item, allowed);
      }
    } else if constexpr (is_number<Item>) {
      const auto count = decoded<std::uint64_t>(reader);
      reader.expect(count, sizeof(Item));
      value.resize(count);
      reader.read(value.data(), count * sizeof(Item));
    } else {
      const auto count = decoded<std::uint64_t>(reader);
      reader.expect(count);
      // It grows item by item, so that a false count takes no memory.
      for (value.clear(); value.size() < count;) {
        if constexpr (std::is_same_v<Item, bool>) {
          value.push_back(decoded<bool>(reader));
        } else {
          decode(reader, value.emplace_back(), allowed);
        }
      }
    }
  } else if constexpr (is_optional<T>) {
    value.reset();
    if (decoded<bool>(reader)) {
      decode(reader, value.emplace(), allowed);
    }
  } else if constexpr (Fields<T>::exist) {
    Fields<T>::each(value, [&](auto& field, Dimensions its) { decode(reader, field, its); });
  } else {
    reader.read(&value, sizeof value);
    check(value, allowed);
  }
}

} // namespace lf_support
