#include "core/tensor/derived.h"

#include <algorithm>

#include "core/base/cancellation.h"

namespace tensorloupe {
namespace {

class TransformedMemory final : public DecodedMemory {
 public:
  TransformedMemory(TensorView stored, std::int64_t value_size, Encoding encoding, Transform transform)
      : DecodedMemory(Machine{}, encoding),
        stored_(std::move(stored)),
        value_size_(value_size),
        transform_(std::move(transform)) {}

  std::shared_ptr<Memory> open(Range /*range*/, OpenRequest& opening) override {
    return std::make_shared<TransformedMemory>(stored_.opened(opening), value_size_, encoding(), transform_);
  }
  bool concurrent() const override { return stored_.memory()->concurrent(); }

 private:
  std::optional<Fault> decode(std::int64_t offset, std::span<std::byte> destination) override {
    const std::int64_t size = stored_.dtype().byte_size;
    const std::int64_t first = offset / value_size_;
    const std::int64_t count = divide_up(offset + std::ssize(destination), value_size_) - first;
    std::vector<std::byte> elements(count * size);
    if (auto fault = stored_.memory()->read(stored_.extent().begin + (first * size), elements)) return fault;
    if (stored_.memory()->machine().byte_order != std::endian::native)
      swap_byte_order(stored_.dtype(), elements);
    std::vector<std::byte> values(count * value_size_);
    transform_(elements, first, values.data());
    std::copy_n(values.begin() + (offset % value_size_), destination.size(), destination.begin());
    return std::nullopt;
  }

  TensorView stored_;
  std::int64_t value_size_;
  Transform transform_;
};

class RowsMemory final : public DecodedMemory {
 public:
  RowsMemory(std::shared_ptr<Memory> memory, std::vector<Address> rows, std::int64_t row_bytes)
      : DecodedMemory(memory->machine(), Encoding::SeparateRows),
        memory_(std::move(memory)),
        rows_(std::move(rows)),
        row_bytes_(row_bytes) {}

  // The fastest source serves only if it is that of every row.
  std::shared_ptr<Memory> open(Range range, OpenRequest& opening) override {
    std::shared_ptr<Memory> source;
    const auto first = static_cast<std::int64_t>(range.begin.value - kStart.value);
    for (std::int64_t row = first / row_bytes_; row < divide_up(first + range.size, row_bytes_); ++row) {
      poll_cancellation();
      try {
        std::shared_ptr<Memory> opened = memory_->open({rows_.at(row), row_bytes_}, opening);
        if (!source || (source->concurrent() && !opened->concurrent())) source = std::move(opened);
      } catch (const Error& error) {
        throw error.within("row " + std::to_string(row));
      }
    }
    return std::make_shared<RowsMemory>(source ? source : memory_, rows_, row_bytes_);
  }

  std::optional<Fault> write(Address address, std::span<const std::byte> source) override {
    return by_rows(static_cast<std::int64_t>(address.value - kStart.value), source, &Memory::write);
  }
  bool concurrent() const override { return memory_->concurrent(); }

 private:
  std::optional<Fault> decode(std::int64_t offset, std::span<std::byte> destination) override {
    return by_rows(offset, destination, &Memory::read);
  }

  template <class Bytes>
  std::optional<Fault> by_rows(std::int64_t offset, Bytes bytes,
                               std::optional<Fault> (Memory::*transfer)(Address, Bytes)) {
    while (!bytes.empty()) {
      const std::int64_t size = std::min<std::int64_t>(std::ssize(bytes), row_bytes_ - (offset % row_bytes_));
      if (auto fault = ((*memory_).*transfer)(rows_.at(offset / row_bytes_) + (offset % row_bytes_),
                                              bytes.first(size)))
        return fault;
      offset += size;
      bytes = bytes.subspan(size);
    }
    return std::nullopt;
  }

  std::shared_ptr<Memory> memory_;
  std::vector<Address> rows_;
  std::int64_t row_bytes_;
};

}  // namespace

TensorView transformed(const TensorView& stored, const Dtype& dtype, Encoding encoding, Transform transform) {
  const std::int64_t size = stored.dtype().byte_size;
  Axes axes = stored.axes();
  for (Axis& axis : axes) axis.byte_stride = checked_multiply(axis.byte_stride / size, dtype.byte_size);
  const auto first = static_cast<std::int64_t>(stored.address().value - stored.extent().begin.value) / size;
  return {std::make_shared<TransformedMemory>(stored, dtype.byte_size, encoding, std::move(transform)),
          DecodedMemory::kStart + checked_multiply(first, dtype.byte_size), dtype, std::move(axes)};
}

TensorView joined_rows(const std::shared_ptr<Memory>& memory, std::vector<Address> rows, const Dtype& dtype,
                       const Shape& shape) {
  const TensorView whole = decoded_view(memory, dtype, shape);
  const std::int64_t row_bytes = whole.element_count() == 0 ? 1 : whole.byte_count() / std::ssize(rows);
  return {std::make_shared<RowsMemory>(memory, std::move(rows), row_bytes), whole.address(), dtype,
          whole.axes()};
}

}  // namespace tensorloupe
