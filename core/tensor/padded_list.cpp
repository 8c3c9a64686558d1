#include <algorithm>
#include <cstring>

#include "core/tensor/derived.h"

namespace tensorloupe {
namespace {

class PaddedMemory final : public DecodedMemory {
 public:
  explicit PaddedMemory(const TensorView& items)
      : DecodedMemory(items.memory()->machine(), Encoding::PaddedList), items_(items) {}

  std::shared_ptr<Memory> open(Range /*range*/, OpenRequest& opening) override {
    return std::make_shared<PaddedMemory>(items_.opened(opening));
  }
  bool concurrent() const override { return items_.memory()->concurrent(); }

 private:
  std::optional<Fault> decode(std::int64_t offset, std::span<std::byte> destination) override {
    if (destination.empty()) return std::nullopt;
    const std::int64_t size = items_.dtype().byte_size;
    const auto [count, stride] = items_.axes().front();
    const std::int64_t first = std::min(offset / size, count - 1);
    const std::int64_t last = std::min((offset + std::ssize(destination) - 1) / size, count - 1);
    std::vector<std::byte> stored(((last - first) * stride) + size);
    if (auto fault = items_.memory()->read(items_.address() + (first * stride), stored)) return fault;

    for (std::int64_t item = offset / size, skipped = offset % size; !destination.empty();
         ++item, skipped = 0) {
      const std::size_t length = std::min<std::size_t>(size - skipped, destination.size());
      std::memcpy(destination.data(), &stored[((std::min(item, last) - first) * stride) + skipped], length);
      destination = destination.subspan(length);
    }
    return std::nullopt;
  }

  TensorView items_;
};

}  // namespace

TensorView padded_view(const std::shared_ptr<Memory>& memory, ItemList list, const Dtype& dtype,
                       const Shape& shape) {
  const Axes broadcast = strided_axes(shape, Shape(shape.size()), dtype.byte_size);
  if (list.count == 0) return view_of_bytes(std::vector<std::byte>(dtype.byte_size), dtype, broadcast);

  const bool is_big_endian = memory->machine().byte_order == std::endian::big;
  const Address first = list.first + (is_big_endian ? list.item_size - dtype.byte_size : 0);
  TensorView filled(memory, first, dtype, broadcast);
  if (list.count >= filled.element_count())
    return filled.with(first, packed_axes(shape, list.item_size, Order::C));
  if (list.count == 1) return filled;
  return decoded_view(std::make_shared<PaddedMemory>(filled.with(first, {{list.count, list.item_size}})),
                      dtype, shape);
}

}  // namespace tensorloupe
