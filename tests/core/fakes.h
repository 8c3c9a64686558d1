#pragma once

#include <random>

#include "core/tensor/tensor_view.h"

namespace tensorloupe::test {

template <class T>
std::vector<std::byte> bytes_of(const std::vector<T>& values) {
  const auto bytes = std::as_bytes(std::span(values));
  return {bytes.begin(), bytes.end()};
}

// Counts what is asked of it.
class CountingMemory final : public Memory {
 public:
  explicit CountingMemory(std::vector<std::byte> bytes) : Memory({}), inner_({}, std::move(bytes)) {}

  std::optional<Fault> read(Address address, std::span<std::byte> destination) override {
    ++reads;
    bytes_read += std::ssize(destination);
    return inner_.read(address, destination);
  }

  std::int64_t reads = 0;
  std::int64_t bytes_read = 0;

 private:
  BufferMemory inner_;
};

template <class T>
TensorView view_of(const std::vector<T>& values, std::string_view dtype, Shape shape = {},
                   Order order = Order::C) {
  if (shape.empty()) shape = {std::ssize(values)};
  return {std::make_shared<BufferMemory>(Machine{}, bytes_of(values)), BufferMemory::kStart,
          dtype_named(dtype), packed_axes(shape, sizeof(T), order)};
}

// The plainest reading of a view, to compare with.
inline std::vector<Scalar> elements_of(const TensorView& view) {
  std::vector<Scalar> elements;
  std::vector<std::byte> element(view.dtype().byte_size);
  const Shape shape = view.shape();
  for (std::int64_t position = 0; position < view.element_count(); ++position) {
    Address address = view.address();
    const Shape index = unravel(position, shape);
    for (std::size_t axis = 0; axis < index.size(); ++axis)
      address = address + (index[axis] * view.axes()[axis].byte_stride);
    view.memory()->read_exactly(address, element);
    elements.push_back(view.dtype().decode(element.data()));
  }
  return elements;
}

class Random {
 public:
  explicit Random(std::uint64_t seed) : bits_(seed) {}

  // Both ends included.
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return std::uniform_int_distribution(low, high)(bits_);
  }
  double normal() { return std::normal_distribution()(bits_); }

  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }

  // A view into `storage`, a flat one, with strides that may be 0, negative, overlapping or far apart.
  TensorView view_into(const TensorView& storage, std::int64_t longest) {
    while (true) {
      Axes axes(between(0, 4));
      for (Axis& axis : axes) {
        const auto step = one_of<std::int64_t>({0, 1, 1, 2, between(1, 40), between(100, 3000)});
        axis = {between(1, longest), step * one_of({1, 1, -1}) * storage.dtype().byte_size};
      }
      // Built far from address 0, where one that reaches too far back is still a valid view.
      const std::int64_t middle = storage.element_count() / 2 * storage.dtype().byte_size;
      const Address far{std::uint64_t{1} << 40};
      const TensorView trial = storage.with(far + middle, axes);
      if (Range{far, storage.byte_count()}.contains(trial.extent()) && trial.element_count() <= 20000) {
        return storage.with(storage.address() + middle, axes);
      }
    }
  }

 private:
  std::mt19937_64 bits_;
};

}  // namespace tensorloupe::test
