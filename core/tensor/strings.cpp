#include "core/tensor/strings.h"

#include <fmt/core.h>

#include <algorithm>

namespace tensorloupe {
namespace {

class StringMemory final : public DecodedMemory {
 public:
  StringMemory(std::shared_ptr<Memory> bytes, StringLocator locate)
      : DecodedMemory(Machine{}, Encoding::Strings), bytes_(std::move(bytes)), locate_(std::move(locate)) {}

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

Error malformed(const std::string& what) {
  return {ErrorKind::Unsupported, "its tensor_content " + what, "check its dtype and its shape"};
}

// Where each string starts, and the last ends.
std::vector<Address> string_bounds(Memory& memory, Range content, std::int64_t count) {
  constexpr std::int64_t kLongestVarint = 5;
  if (count > kMaxListedStrings) {
    throw Error(ErrorKind::Limit, fmt::format("its tensor_content has over {} strings", kMaxListedStrings),
                "look at a Tensor made from it with FromProto()");
  }
  std::vector<std::byte> lengths(std::min(content.size, count * kLongestVarint));
  memory.read_exactly(content.begin, lengths);
  std::vector<Address> bounds{content.begin};
  std::int64_t used = 0;
  for (std::int64_t length = 0, shift = 0; std::ssize(bounds) <= count; ++used) {
    if (used == std::ssize(lengths) || shift == 7 * kLongestVarint)
      throw malformed("lacks a length for each string");
    const auto byte = std::to_integer<std::int64_t>(lengths[used]);
    length |= (byte & 0x7f) << shift;
    shift += 7;
    if (byte >= 0x80) continue;
    bounds.push_back(bounds.back() + length);
    length = shift = 0;
  }
  for (Address& bound : bounds) bound = bound + used;
  if (bounds.back() != content.end()) throw malformed("is not as long as its strings");
  return bounds;
}

}  // namespace

TensorView string_view_of(std::shared_ptr<Memory> memory, const Shape& shape, StringLocator locate) {
  return decoded_view(std::make_shared<StringMemory>(std::move(memory), std::move(locate)), string_dtype(),
                      shape);
}

TensorView strings_after_lengths(const std::shared_ptr<Memory>& memory, Range content, const Shape& shape) {
  const std::int64_t count = string_view_of(memory, shape, nullptr).element_count();
  return string_view_of(
      memory, shape, [bounds = string_bounds(*memory, content, count)](std::int64_t number) {
        return Range{bounds[number],
                     static_cast<std::int64_t>(bounds[number + 1].value - bounds[number].value)};
      });
}

Text read_string(const TensorView& view, const Scalar& element, std::int64_t limit) {
  return dynamic_cast<const StringMemory&>(*view.memory()).text(std::get<std::int64_t>(element), limit);
}

}  // namespace tensorloupe
