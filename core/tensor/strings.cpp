#include "core/tensor/strings.h"

#include <algorithm>

namespace tensorloupe {
namespace {

class StringMemory final : public DecodedMemory {
 public:
  StringMemory(std::shared_ptr<Memory> bytes, StringLocator locate)
      : DecodedMemory(Machine{}), bytes_(std::move(bytes)), locate_(std::move(locate)) {}

  std::string_view encoding() const override { return "strings"; }

  Text text(std::int64_t number, std::int64_t limit) const {
    const Range range = locate_(number);
    Text text{std::string(std::clamp<std::int64_t>(range.size, 0, limit), '\0'), range.size > limit};
    bytes_->read_exactly(range.begin, std::as_writable_bytes(std::span(text.bytes)));
    return text;
  }

 private:
  std::optional<Fault> decode(std::int64_t offset, std::span<std::byte> destination) override {
    for (std::byte& byte : destination) {
      byte = std::bit_cast<std::array<std::byte, 8>>(offset / 8)[offset % 8];
      ++offset;
    }
    return std::nullopt;
  }

  std::shared_ptr<Memory> bytes_;
  StringLocator locate_;
};

}  // namespace

TensorView string_view_of(std::shared_ptr<Memory> memory, const Shape& shape, StringLocator locate) {
  return {std::make_shared<StringMemory>(std::move(memory), std::move(locate)), DecodedMemory::kStart,
          string_dtype(), packed_axes(shape, string_dtype().byte_size, Order::C)};
}

Text read_string(const TensorView& view, const Scalar& element, std::int64_t limit) {
  return dynamic_cast<const StringMemory&>(*view.memory()).text(std::get<std::int64_t>(element), limit);
}

}  // namespace tensorloupe
