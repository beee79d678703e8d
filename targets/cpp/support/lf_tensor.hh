// Numbers in row-major order, with a shape.
#pragma once

#include <array>
#include <cstdlib>
#include <initializer_list>

#include "lf_values.hh"

namespace reactor {

// Elements that something else owns. They can be written unless `T` is const.
template <class T, std::size_t Rank> class TensorView {
public:
  using Shape = std::array<std::size_t, Rank>;

  TensorView() = default;
  TensorView(T* data, const Shape& shape) : data_(data), shape_(shape) {}

  T* data() const { return data_; }
  const Shape& shape() const { return shape_; }
  std::size_t size() const {
    std::size_t count = 1;
    for (std::size_t dimension : shape_) {
      count *= dimension;
    }
    return count;
  }
  T* begin() const { return data_; }
  T* end() const { return data_ + size(); }

  // By its position among all the elements. Neither of these two checks its bounds.
  T& operator[](std::size_t index) const { return data_[index]; }
  template <class... Indices> T& operator()(Indices... indices) const {
    static_assert(sizeof...(Indices) == Rank, "give one index for each dimension");
    std::size_t index = 0, dimension = 0;
    ((index = index * shape_[dimension++] + static_cast<std::size_t>(indices)), ...);
    return data_[index];
  }

protected:
  T* data_ = nullptr;
  Shape shape_ = {};
};

// A view that keeps its elements alive. Copies share them, and so do receivers on the same host.
template <class T, std::size_t Rank> class Tensor : public TensorView<const T, Rank> {
  using View = TensorView<const T, Rank>;

public:
  using Shape = typename View::Shape;

  Tensor() = default;
  // There is no move, which would leave a view with no owner.
  Tensor(const Tensor&) = default;
  Tensor& operator=(const Tensor&) = default;

  static Tensor zeros(const Shape& shape) {
    Tensor tensor = lend(shape);
    std::uninitialized_fill_n(tensor.edit().data(), tensor.size(), T(0));
    return tensor;
  }

  static Tensor copy_of(const Shape& shape, const T* elements) {
    Tensor tensor = lend(shape);
    std::uninitialized_copy_n(elements, tensor.size(), const_cast<T*>(tensor.data()));
    return tensor;
  }

  static Tensor of(const Shape& shape, std::initializer_list<T> elements) {
    validate(elements.size() * sizeof(T) == bytes_of(shape), "the elements do not fill the shape");
    return copy_of(shape, elements.begin());
  }

  // Write every element through `edit`: each holds what an earlier value left there.
  static Tensor lend(const Shape& shape) {
    const std::size_t size = bytes_of(shape);
    void* bytes = nullptr;
    lfrt_block* block = nullptr;
    // A constant is made before there is a federate.
    if (size >= LFRT_LEAST_SHARED && lf_support::federate()) {
      block = lfrt_block_new(lf_support::federate(), size, &bytes);
    } else {
      bytes = std::calloc(size + 1, 1);
    }
    if (!bytes) {
      throw std::bad_alloc();
    }
    return Tensor(shape, bytes, block, true);
  }

  // The elements, for writing. They are copied first if anything else can see them. The view is
  // good until the tensor is next copied or sent.
  TensorView<T, Rank> edit() {
    if (!is_written_here_ || !owner_.is_only_one() || is_sent()) {
      *this = copy_of(this->shape_, this->data_);
    }
    return {const_cast<T*>(this->data_), this->shape_};
  }

  // ---- For the wire format ----

  static std::size_t bytes_of(const Shape& shape) {
    constexpr std::size_t most = 1 << 30;
    std::size_t size = sizeof(T);
    for (std::size_t dimension : shape) {
      validate(dimension <= UINT32_MAX, "a dimension of a tensor is negative, or 2^32 or more");
      size = size * dimension > most ? most + 1 : size * dimension;
    }
    validate(size <= most, "a tensor holds at most 1 GiB");
    return size;
  }

  // Takes over a reference to the block.
  static Tensor in_block(const Shape& shape, const void* bytes, lfrt_block* block) {
    return Tensor(shape, const_cast<void*>(bytes), block, false);
  }

  // Its block, if it has one, which another process may be reading from now on.
  const lfrt_block* block_to_send() const {
    lfrt_token* token = owner_.get();
    if (!token || !token->owner) {
      return nullptr;
    }
    __atomic_store_n(&token->length, 1, __ATOMIC_RELAXED);
    return static_cast<const lfrt_block*>(token->owner);
  }

private:
  Tensor(const Shape& shape, void* bytes, lfrt_block* block, bool is_written_here)
      : View(static_cast<const T*>(bytes), shape),
        owner_(lfrt_token_new(bytes, 0, block ? lfrt_block_release : std::free)),
        is_written_here_(is_written_here) {
    owner_.get()->owner = block;
  }

  bool is_sent() const { return __atomic_load_n(&owner_.get()->length, __ATOMIC_RELAXED); }

  // The runtime never sees this token, so its `length` is free to tell `is_sent`.
  lf_support::Token owner_;
  bool is_written_here_ = false;
};

} // namespace reactor
