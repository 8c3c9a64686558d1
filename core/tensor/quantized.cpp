#include "core/tensor/quantized.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

namespace tensorloupe {
namespace {

constexpr std::int64_t kValueBytes = sizeof(float);
constexpr std::int64_t kLargestBlock = 256;

class QuantizedMemory final : public DecodedMemory {
 public:
  QuantizedMemory(std::shared_ptr<Memory> blocks, Address first, const BlockFormat& format)
      : DecodedMemory(Machine{}, Encoding::Quantized),
        blocks_(std::move(blocks)),
        first_(first),
        format_(format) {}

  std::optional<Range> stored_range(Range range) const override {
    const auto offset = static_cast<std::int64_t>(range.begin.value - kStart.value);
    const std::int64_t first = offset / decoded_bytes();
    const std::int64_t end = range.size == 0 ? first : ((offset + range.size - 1) / decoded_bytes()) + 1;
    return Range{first_ + (first * format_.bytes), (end - first) * format_.bytes};
  }

  std::shared_ptr<Memory> open(Range range, OpenRequest& opening) override {
    return std::make_shared<QuantizedMemory>(blocks_->open(stored_range(range).value_or(range), opening),
                                             first_, format_);
  }
  const std::shared_ptr<Memory>& blocks() const { return blocks_; }
  bool concurrent() const override { return blocks_->concurrent(); }

 private:
  std::int64_t decoded_bytes() const { return format_.elements * kValueBytes; }

  std::optional<Fault> decode(std::int64_t offset, std::span<std::byte> destination) override {
    const Range source = stored_range({kStart + offset, std::ssize(destination)}).value_or(Range{});
    const auto blocks = std::make_unique_for_overwrite<std::uint8_t[]>(source.size);
    if (auto fault =
            blocks_->read(source.begin, std::as_writable_bytes(std::span(blocks.get(), source.size))))
      return fault;

    std::int64_t skipped = offset % decoded_bytes();
    for (const std::uint8_t* block = blocks.get(); !destination.empty(); skipped = 0) {
      // Whole blocks go straight to their place.
      const bool is_aligned =
          skipped == 0 && std::bit_cast<std::uintptr_t>(destination.data()) % alignof(float) == 0;
      const std::int64_t whole = is_aligned ? std::ssize(destination) / decoded_bytes() : 0;
      const std::int64_t size =
          whole != 0 ? whole * decoded_bytes()
                     : std::min<std::int64_t>(decoded_bytes() - skipped, std::ssize(destination));
      if (whole != 0) {
        format_.decode(block, whole, reinterpret_cast<float*>(destination.data()));
      } else {
        std::array<float, kLargestBlock> values{};
        format_.decode(block, 1, values.data());
        std::memcpy(destination.data(), std::as_bytes(std::span(values)).data() + skipped, size);
      }
      block += std::max<std::int64_t>(whole, 1) * format_.bytes;
      destination = destination.subspan(size);
    }
    return std::nullopt;
  }

  std::shared_ptr<Memory> blocks_;
  Address first_;
  const BlockFormat& format_;
};

}  // namespace

std::optional<Axes> resized_groups(Axes axes, Axis from, Axis to) {
  if (axes.empty() || axes.back().byte_stride != from.byte_stride || axes.back().length % from.length != 0)
    return std::nullopt;
  const std::int64_t from_bytes = from.length * from.byte_stride;
  for (Axis& axis : std::span(axes).first(axes.size() - 1)) {
    if (axis.length != 1 && axis.byte_stride % from_bytes != 0) return std::nullopt;
    axis.byte_stride = checked_multiply(axis.byte_stride / from_bytes, to.length * to.byte_stride);
  }
  axes.back() = {checked_multiply(axes.back().length / from.length, to.length), to.byte_stride};
  return axes;
}

TensorView quantized_view(const std::shared_ptr<Memory>& memory, Address address, const Dtype& dtype,
                          Axes axes) {
  if (memory->machine().byte_order != std::endian::little) {
    throw Error(ErrorKind::Unsupported, fmt::format("the big-endian layout of {} is not known", dtype.name),
                "read it as uint8");
  }
  if (std::ranges::any_of(axes, [](const Axis& axis) { return axis.byte_stride < 0; })) {
    throw Error(ErrorKind::Usage, fmt::format("{} cannot have negative strides", dtype.name),
                "reverse an axis with [::-1]");
  }
  return {std::make_shared<QuantizedMemory>(memory, address, *dtype.block), DecodedMemory::kStart, dtype,
          std::move(axes)};
}

std::optional<TensorView> block_bytes(const TensorView& view) {
  const auto* const memory = dynamic_cast<const QuantizedMemory*>(view.memory().get());
  if (memory == nullptr || view.rank() == 0) return std::nullopt;
  const BlockFormat& format = *view.dtype().block;
  const std::int64_t decoded = format.elements * kValueBytes;
  std::optional<Axes> axes = resized_groups(view.axes(), {format.elements, kValueBytes}, {format.bytes, 1});
  if (!axes || (view.address().value - DecodedMemory::kStart.value) % decoded != 0) return std::nullopt;
  return TensorView(memory->blocks(), memory->stored_range({view.address(), 0}).value_or(Range{}).begin,
                    dtype_named("uint8"), *std::move(axes));
}

TensorView dequantized(const TensorView& bytes, const Dtype& dtype) {
  const BlockFormat& format = *dtype.block;
  std::optional<Axes> axes = resized_groups(bytes.axes(), {format.bytes, 1}, {format.elements, kValueBytes});
  if (!axes) {
    throw Error(ErrorKind::Usage,
                fmt::format("these bytes do not form whole {} blocks of {}", dtype.name, format.bytes),
                "slice the last axis at the bounds of blocks");
  }
  return quantized_view(bytes.memory(), bytes.address(), dtype, *std::move(axes));
}

}  // namespace tensorloupe
