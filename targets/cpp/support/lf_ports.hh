// Ports and actions. Each is a face on a slot of the runtime's, and lies at that slot's address.
#pragma once

#include <iterator>

#include "lf_portable.hh"
#include "lf_time.hh"

namespace lf_support {

// What `lfrt_type::data` points to.
struct TypeInfo {
  Dimensions dimensions;
  // For a type that is sent as its bytes, the file that tells which of those are padding.
  const char* mask_file;
};

inline const TypeInfo& info_of(const lfrt_slot* slot) {
  return *static_cast<const TypeInfo*>(slot->lfrt_type->data);
}

// The inline bytes of a slot are those of an `ImmutableValuePtr`, so `get` can give a reference.
// That pointer is never destroyed: the reference to its token is the slot's.
template <class T> void* value_in(const lfrt_slot* slot) {
  constexpr std::size_t align = alignof(reactor::ImmutableValuePtr<T>);
  auto* start = reinterpret_cast<char*>(const_cast<lfrt_slot*>(slot));
  return start + (sizeof *slot + align - 1) / align * align;
}

// The runtime limits its queues by their bytes. Only the first sender may still write the token.
template <class T> void measure(const reactor::ImmutableValuePtr<T>& value) {
  lfrt_token* token = Access::holder(value).token();
  if (token && __atomic_load_n(&token->ref_count, __ATOMIC_ACQUIRE) == 1 && !token->footprint) {
    token->footprint = sizeof(T) + bytes_beyond(*value);
  }
}

template <class T> void store(lfrt_slot* slot, reactor::ImmutableValuePtr<T>&& value) {
  lfrt_token* token = Access::holder(value).token();
  measure(value);
  new (value_in<T>(slot)) reactor::ImmutableValuePtr<T>(std::move(value));
  if constexpr (!is_small<T>) {
    lfrt_token_release(std::exchange(slot->token, token));
  }
}

class Signal {
protected:
  lfrt_slot slot_;

public:
  Signal() = delete;
  Signal(const Signal&) = delete;
  Signal& operator=(const Signal&) = delete;

  bool is_present() const { return slot_.is_present; }

  // With `@keep`: how many values were skipped just before the latest, and how old that is.
  std::uint64_t skipped() const { return lfrt_skipped(&slot_); }
  reactor::Duration age() const { return reactor::Duration(lfrt_age(&slot_)); }
};

template <class T> class Carrier : public Signal {
  using Pointer = reactor::ImmutableValuePtr<T>;

  const Pointer& value_if(bool is_there) const {
    alignas(Pointer) static const char none[sizeof(Pointer)] = {};
    const void* value = is_there ? value_in<T>(&slot_) : static_cast<const void*>(none);
    return *static_cast<const Pointer*>(value);
  }

  [[noreturn, gnu::cold, gnu::noinline]] void refuse_value(const char* cause, Place place) const {
    refuse(std::string("`") + lfrt_slot_name(&slot_) + "` cannot be sent: " + cause, place);
  }

protected:
  void check_value(const Pointer& value, Place place) const {
    if (!value) {
      refuse_value("its pointer is null", place);
    }
    if constexpr (needs_check<T>()) {
      try {
        check(*value, info_of(&slot_).dimensions);
      } catch (const reactor::ValidationError& error) {
        refuse_value(error.what(), place);
      }
    }
  }

public:
  using value_type = T;

  // Null while it is absent, unless it has `@hold`.
  const Pointer& get() const { return value_if(slot_.is_present || slot_.lfrt_is_held); }

  // With `@keep`: the latest value, also after its tag. Null before the first.
  const Pointer& latest() const { return value_if(lfrt_has_latest(&slot_)); }
};

template <> class Carrier<void> : public Signal {
public:
  using value_type = void;
};

// Either pointer to a `T`. As it is deduced, a value in braces is never taken for one.
template <class Given, class T>
using IfPointer = std::enable_if_t<std::is_same_v<std::decay_t<Given>, reactor::ImmutableValuePtr<T>> ||
                                       std::is_same_v<Given, reactor::MutableValuePtr<T>>,
                                   int>;

// Any `std::chrono::duration`, and the place where it is given.
struct Delay {
  std::int64_t nanos;
  Place place;

  template <class Rep, class Period>
  Delay(std::chrono::duration<Rep, Period> time, Place where = Place::here())
      : nanos(lf_support::nanos(time)), place(where) {
    reactor::validate(nanos >= 0, "a delay cannot be negative", place);
  }
  explicit Delay(Place where) : nanos(0), place(where) {}
};

template <class T> class Port : public Carrier<T> {
public:
  // Of an input from another federate.
  reactor::Tag intended_tag() const { return reactor::Tag(this->slot_.intended_tag); }
  reactor::TimePoint physical_time_of_arrival() const {
    return reactor::TimePoint(reactor::Duration(this->slot_.physical_time_of_arrival));
  }
};

// An iterator over things that a list points to.
template <class T> class Indirect {
  T* const* at_;

public:
  using iterator_category = std::random_access_iterator_tag;
  using value_type = std::remove_const_t<T>;
  using difference_type = std::ptrdiff_t;
  using pointer = T*;
  using reference = T&;

  explicit Indirect(T* const* at = nullptr) : at_(at) {}
  T& operator*() const { return **at_; }
  T* operator->() const { return *at_; }
  T& operator[](difference_type by) const { return *at_[by]; }
  Indirect& operator+=(difference_type by) { return at_ += by, *this; }
  Indirect& operator-=(difference_type by) { return *this += -by; }
  Indirect& operator++() { return *this += 1; }
  Indirect& operator--() { return *this -= 1; }
  Indirect operator++(int) { return Indirect(at_++); }
  Indirect operator--(int) { return Indirect(at_--); }
  Indirect operator+(difference_type by) const { return Indirect(at_ + by); }
  Indirect operator-(difference_type by) const { return Indirect(at_ - by); }
  difference_type operator-(Indirect other) const { return at_ - other.at_; }
  bool operator==(Indirect other) const { return at_ == other.at_; }
  bool operator!=(Indirect other) const { return at_ != other.at_; }
  bool operator<(Indirect other) const { return at_ < other.at_; }
};

// The channels of a multiport, or the reactors of a bank.
template <class T> class Row {
  T* const* items_;
  std::size_t size_;

  [[noreturn, gnu::cold, gnu::noinline]] void refuse_index(std::size_t index) const {
    refuse("there is no position " + std::to_string(static_cast<std::ptrdiff_t>(index)) +
           " in a width of " + std::to_string(size_));
  }

  T& item(std::size_t index) const {
    if (index >= size_) {
      refuse_index(index);
    }
    return *items_[index];
  }

public:
  using value_type = T;

  Row(T* const* items, std::size_t size) : items_(items), size_(size) {}
  Row(const Row&) = delete;

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T& operator[](std::size_t index) { return item(index); }
  const T& operator[](std::size_t index) const { return item(index); }
  Indirect<T> begin() { return Indirect<T>(items_); }
  Indirect<T> end() { return begin() + size_; }
  Indirect<const T> begin() const { return Indirect<const T>(items_); }
  Indirect<const T> end() const { return begin() + size_; }
  Indirect<const T> cbegin() const { return begin(); }
  Indirect<const T> cend() const { return end(); }
};

} // namespace lf_support

namespace reactor {

template <class T> class Port : public lf_support::Port<T> {
  using Place = lf_support::Place;

  void put(ImmutableValuePtr<T>&& value, Place place) {
    this->check_value(value, place);
    lf_support::store(&this->slot_, std::move(value));
    lfrt_set_present(&this->slot_);
  }

public:
  void set(const T& value, Place at = Place::here()) { put(make_immutable_value<T>(value), at); }
  void set(T&& value, Place at = Place::here()) {
    put(make_immutable_value<T>(std::move(value)), at);
  }
  template <class Pointer, lf_support::IfPointer<Pointer, T> = 0>
  void set(Pointer&& value, Place at = Place::here()) {
    put(ImmutableValuePtr<T>(std::forward<Pointer>(value)), at);
  }

  // Sets a port of tensors to a new one, and gives its elements, all of which the reaction must
  // then write. Receivers on this host read them in place.
  template <class Tensor = T>
  auto lend(const typename Tensor::Shape& shape, Place at = Place::here()) {
    Tensor tensor = Tensor::lend(shape);
    const auto elements = tensor.edit();
    set(tensor, at);
    return elements;
  }
};

template <> class Port<void> : public lf_support::Port<void> {
public:
  void set() { lfrt_set_present(&slot_); }
};

template <class T> class Input : public Port<T> {};
template <class T> class Output : public Port<T> {};

template <class Channel> class Multiport : public lf_support::Row<Channel> {
  // Null if the runtime does not keep track. `first_` is this port's position among those channels.
  const lfrt_channels* present_;
  std::size_t first_;

public:
  Multiport(Channel* const* all, std::size_t first, std::size_t width, const lfrt_channels* present)
      : lf_support::Row<Channel>(all + first, width), present_(present), first_(first) {}

  std::vector<std::size_t> present_indices_sorted() const {
    std::vector<std::size_t> indices;
    for (std::size_t index = 0; index < this->size(); index++) {
      if (present_) {
        // The -1 for none is beyond every width too.
        index = static_cast<std::size_t>(lfrt_next_channel(present_, first_ + index)) - first_;
        if (index >= this->size()) {
          break;
        }
      }
      if (present_ || (*this)[index].is_present()) {
        indices.reserve(8);
        indices.push_back(index);
      }
    }
    return indices;
  }

  // They are sorted here too, so that no result depends on which thread was first.
  std::vector<std::size_t> present_indices_unsorted() const { return present_indices_sorted(); }
};

template <class Channel> using ModifableMultiport = Multiport<Channel>;

template <class T> class Action : public lf_support::Carrier<T> {
  using Delay = lf_support::Delay;
  using Place = lf_support::Place;

  void put(const ImmutableValuePtr<T>& value, Delay delay) {
    this->check_value(value, delay.place);
    lf_support::measure(value);
    lfrt_schedule(&this->slot_, delay.nanos, &value, 0, lf_support::Access::holder(value).token());
  }

public:
  void schedule(const T& value, Delay delay = Delay(Place::here())) {
    put(make_immutable_value<T>(value), delay);
  }
  void schedule(T&& value, Delay delay = Delay(Place::here())) {
    put(make_immutable_value<T>(std::move(value)), delay);
  }
  template <class Pointer, lf_support::IfPointer<Pointer, T> = 0>
  void schedule(Pointer&& value, Delay delay = Delay(Place::here())) {
    put(std::forward<Pointer>(value), delay);
  }
};

template <> class Action<void> : public lf_support::Carrier<void> {
public:
  void schedule(lf_support::Delay delay = Duration::zero()) {
    lfrt_schedule(&slot_, delay.nanos, nullptr, 0, nullptr);
  }
};

template <class T> class LogicalAction : public Action<T> {};
// Any thread may schedule it.
template <class T> class PhysicalAction : public Action<T> {};

} // namespace reactor
