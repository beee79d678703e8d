// The pointers through which ports and actions give and take values.
#pragma once

#include <cstring>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

#include "lf_base.hh"

namespace lf_support {

// One reference to a token, or none.
class Token {
  lfrt_token* token_ = nullptr;

public:
  Token() = default;
  explicit Token(lfrt_token* token) : token_(token) { lfrt_token_retain(token); }
  Token(const Token& other) : Token(other.token_) {}
  Token(Token&& other) noexcept : token_(other.release()) {}
  Token& operator=(Token other) noexcept {
    std::swap(token_, other.token_);
    return *this;
  }
  ~Token() {
    if (token_) {
      lfrt_token_release(token_);
    }
  }

  lfrt_token* get() const { return token_; }
  lfrt_token* release() { return std::exchange(token_, nullptr); }
  bool is_only_one() const { return __atomic_load_n(&token_->ref_count, __ATOMIC_ACQUIRE) == 1; }
};

template <class T, class... Arguments> T construct(Arguments&&... arguments) {
  if constexpr (std::is_constructible_v<T, Arguments...>) {
    return T(std::forward<Arguments>(arguments)...);
  } else {
    return T{std::forward<Arguments>(arguments)...};
  }
}

// Such a value is quicker to copy than to count references to.
template <class T>
constexpr bool is_small = std::is_trivially_copyable_v<T> && std::is_copy_constructible_v<T> &&
                          sizeof(T) <= 128;

// A value or none. In both forms zeros are none, and the runtime may copy the bytes.
template <class T, bool = is_small<T>> class Holder {
  alignas(T) unsigned char bytes_[sizeof(T)] = {};
  bool has_value_ = false;

public:
  template <class... Arguments> void emplace(Arguments&&... arguments) {
    // An argument may be the old value.
    const T value = construct<T>(std::forward<Arguments>(arguments)...);
    std::memcpy(bytes_, std::addressof(value), sizeof(T));
    has_value_ = true;
  }
  T* get() const {
    return has_value_ ? reinterpret_cast<T*>(const_cast<unsigned char*>(bytes_)) : nullptr;
  }
  lfrt_token* token() const { return nullptr; }
};

template <class T> class Holder<T, false> {
  Token token_;

public:
  template <class... Arguments> void emplace(Arguments&&... arguments) {
    T* value = new T(construct<T>(std::forward<Arguments>(arguments)...));
    token_ = Token(lfrt_token_new(value, 1, [](void* it) { delete static_cast<T*>(it); }));
    token_.get()->element_size = sizeof(T);
  }
  T* get() const { return token() ? static_cast<T*>(token()->value) : nullptr; }
  lfrt_token* token() const { return token_.get(); }
};

// What the two pointers have in common. `Seen` is the value as the pointer gives it.
template <class T, class Seen> class ValuePtr {
  friend Access;

protected:
  Holder<T> holder_;

public:
  Seen* get() const { return holder_.get(); }
  Seen& operator*() const {
    if (!get()) {
      refuse("a value is read that is not there; ask `is_present()` first");
    }
    return *get();
  }
  Seen* operator->() const { return std::addressof(**this); }
  explicit operator bool() const { return get() != nullptr; }

  friend bool operator==(const ValuePtr& it, std::nullptr_t) { return !it.get(); }
  friend bool operator==(std::nullptr_t, const ValuePtr& it) { return !it.get(); }
  friend bool operator!=(const ValuePtr& it, std::nullptr_t) { return it.get(); }
  friend bool operator!=(std::nullptr_t, const ValuePtr& it) { return it.get(); }
};

struct Access {
  template <class T, class Seen> static Holder<T>& holder(ValuePtr<T, Seen>& it) {
    return it.holder_;
  }
  template <class T, class Seen> static const Holder<T>& holder(const ValuePtr<T, Seen>& it) {
    return it.holder_;
  }
};

} // namespace lf_support

namespace reactor {

// The only owner of a value, which it may change.
template <class T> class MutableValuePtr : public lf_support::ValuePtr<T, T> {
public:
  MutableValuePtr() = default;
  MutableValuePtr(std::nullptr_t) {}
  MutableValuePtr(MutableValuePtr&& other) noexcept { *this = std::move(other); }
  MutableValuePtr& operator=(MutableValuePtr&& other) noexcept {
    this->holder_ = std::exchange(other.holder_, {});
    return *this;
  }
};

template <class T, class... Arguments>
MutableValuePtr<T> make_mutable_value(Arguments&&... arguments) {
  MutableValuePtr<T> pointer;
  lf_support::Access::holder(pointer).emplace(std::forward<Arguments>(arguments)...);
  return pointer;
}

// One of the owners of a value that no longer changes. It may be kept past its tag.
template <class T> class ImmutableValuePtr : public lf_support::ValuePtr<T, const T> {
public:
  ImmutableValuePtr() = default;
  ImmutableValuePtr(std::nullptr_t) {}
  ImmutableValuePtr(MutableValuePtr<T>&& other) {
    this->holder_ = std::exchange(lf_support::Access::holder(other), {});
  }

  MutableValuePtr<T> get_mutable_copy() const { return make_mutable_value<T>(**this); }
};

template <class T, class... Arguments>
ImmutableValuePtr<T> make_immutable_value(Arguments&&... arguments) {
  ImmutableValuePtr<T> pointer;
  lf_support::Access::holder(pointer).emplace(std::forward<Arguments>(arguments)...);
  return pointer;
}

} // namespace reactor
