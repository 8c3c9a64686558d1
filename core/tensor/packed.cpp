#include "core/tensor/packed.h"

#include "core/tensor/quantized.h"

namespace tensorloupe {
namespace {

// The first nibble is far into the address space, which leaves room for negative strides.
constexpr std::int64_t kOrigin = std::int64_t{1} << 62;

std::int64_t nibble_at(Address address) {
  return static_cast<std::int64_t>(address.value - DecodedMemory::kStart.value - kOrigin);
}

class NibbleMemory final : public DecodedMemory {
 public:
  NibbleMemory(std::shared_ptr<Memory> bytes, Address first_byte, Nibbles order)
      : DecodedMemory(bytes->machine(), Encoding::Packed),
        bytes_(std::move(bytes)),
        first_byte_(first_byte),
        order_(order) {}

  const std::shared_ptr<Memory>& bytes() const { return bytes_; }
  Nibbles order() const { return order_; }

  Range bytes_under(Range nibbles) const {
    const std::int64_t first = nibble_at(nibbles.begin);
    const std::int64_t halves = (first & 1) + (nibbles.size % 2);
    return {first_byte_ + (first >> 1), nibbles.size == 0 ? 0 : (nibbles.size / 2) + ((halves + 1) / 2)};
  }

  std::shared_ptr<Memory> open(Range range, OpenRequest& opening) override {
    return std::make_shared<NibbleMemory>(bytes_->open(bytes_under(range), opening), first_byte_, order_);
  }
  std::optional<Range> stored_range(Range range) const override { return bytes_under(range); }

  // The other half of the first and of the last byte is kept.
  std::optional<Fault> write(Address address, std::span<const std::byte> source) override {
    const Range target = bytes_under({address, std::ssize(source)});
    std::vector<std::byte> pairs(target.size);
    bytes_->read_exactly(target.begin, pairs);
    for (std::size_t i = 0; i < source.size(); ++i) {
      const std::size_t nibble = i + (nibble_at(address) & 1);
      std::byte& pair = pairs[nibble / 2];
      pair = (pair & ~(kLow << shift_of(nibble))) | (source[i] & kLow) << shift_of(nibble);
    }
    return bytes_->write(target.begin, pairs);
  }

  bool concurrent() const override { return bytes_->concurrent(); }

 private:
  static constexpr std::byte kLow{0xf};

  std::size_t shift_of(std::size_t nibble) const {
    return 4 * ((nibble % 2) ^ (order_ == Nibbles::HighFirst ? 1 : 0));
  }

  std::optional<Fault> decode(std::int64_t offset, std::span<std::byte> destination) override {
    const Range source = bytes_under({kStart + offset, std::ssize(destination)});
    std::vector<std::byte> pairs(source.size);
    if (auto fault = bytes_->read(source.begin, pairs)) return fault;
    const std::size_t skipped = offset & 1;
    for (std::size_t i = 0; i < destination.size(); ++i) {
      const std::size_t nibble = i + skipped;
      destination[i] = pairs[nibble / 2] >> shift_of(nibble) & kLow;
    }
    return std::nullopt;
  }

  std::shared_ptr<Memory> bytes_;
  Address first_byte_;
  Nibbles order_;
};

const NibbleMemory* nibbles_of(const TensorView& view) {
  return dynamic_cast<const NibbleMemory*>(view.memory().get());
}

}  // namespace

TensorView packed_view(const std::shared_ptr<Memory>& memory, Address address, const Dtype& dtype, Axes axes,
                       Nibbles order, std::int64_t first) {
  return {std::make_shared<NibbleMemory>(memory, address, order), DecodedMemory::kStart + kOrigin + first,
          dtype, std::move(axes)};
}

TensorView unpacked(const TensorView& bytes, const Dtype& dtype) {
  Axes axes = bytes.axes();
  if (axes.empty()) axes.push_back({1, 1});
  if (axes.back().length > 1 && axes.back().byte_stride != 1) {
    throw Error(ErrorKind::Usage, std::string(dtype.name) + " is packed, and the last axis is not contiguous",
                "add an axis with [..., None]");
  }
  for (Axis& axis : axes) axis.byte_stride = checked_multiply(axis.byte_stride, 2);
  axes.back() = {checked_multiply(axes.back().length, 2), 1};
  return packed_view(bytes.memory(), bytes.address(), dtype, std::move(axes));
}

TensorView stored_view(const std::shared_ptr<Memory>& memory, Address address, const Dtype& dtype,
                       Axes axes) {
  if (dtype.block != nullptr) return quantized_view(memory, address, dtype, std::move(axes));
  if (dtype.bits != 0) return packed_view(memory, address, dtype, std::move(axes));
  return {memory, address, dtype, std::move(axes)};
}

bool is_packed(const TensorView& view) { return nibbles_of(view) != nullptr; }

Nibbles nibble_order(const TensorView& packed) { return nibbles_of(packed)->order(); }

std::optional<TensorView> shared_bytes(const TensorView& view) {
  if (view.dtype().block != nullptr) return block_bytes(view);
  if (!is_packed(view)) return std::nullopt;
  std::optional<Axes> axes = resized_groups(view.axes(), {2, 1}, {1, 1});
  if (!axes || nibble_at(view.address()) % 2 != 0) return std::nullopt;
  const NibbleMemory& nibbles = *nibbles_of(view);
  return TensorView(nibbles.bytes(), nibbles.bytes_under({view.address(), 0}).begin, dtype_named("uint8"),
                    *std::move(axes));
}

TensorView packed_bytes(const TensorView& view) {
  if (std::optional<TensorView> bytes = shared_bytes(view)) return *std::move(bytes);
  throw Error(ErrorKind::Usage, "these packed elements do not fill whole bytes",
              "slice the last axis at even bounds");
}

TensorView packed_like(const TensorView& original, const TensorView& copy) {
  std::vector<std::byte> values(copy.extent().size);
  copy.memory()->read_exactly(copy.extent().begin, values);
  const Nibbles order = nibble_order(original);
  std::vector<std::byte> pairs((values.size() + 1) / 2);
  for (std::size_t i = 0; i < values.size(); ++i)
    pairs[i / 2] |= values[i] << ((i % 2 == 0) == (order == Nibbles::LowFirst) ? 0 : 4);
  const TensorView stored = view_of_bytes(std::move(pairs), dtype_named("uint8"));
  return packed_view(stored.memory(), stored.address(), copy.dtype(), copy.axes(), order);
}

Range stored_extent(const TensorView& view) { return view.stored_range().value_or(view.extent()); }

}  // namespace tensorloupe
