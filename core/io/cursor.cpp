#include "core/io/cursor.h"

#include <fmt/core.h>

namespace tensorloupe {

std::int64_t at_most(std::uint64_t limit, std::uint64_t number, std::string_view what) {
  if (number <= limit) return static_cast<std::int64_t>(number);
  throw Error(ErrorKind::Limit, fmt::format("it has {} {}, over the limit of {}", number, what, limit),
              "if it is not damaged, save the tensor that you need by itself");
}

std::uint8_t Cursor::byte() {
  constexpr std::int64_t kBufferBytes = 16 << 10;
  if (position_ >= buffer_start_ + std::ssize(buffer_)) {
    buffer_start_ = position_;
    buffer_.resize(std::clamp<std::int64_t>(bytes_.size() - position_, 1, kBufferBytes));
    job_.checkpoint(std::ssize(buffer_));
    bytes_.read(position_, buffer_);
  }
  return std::to_integer<std::uint8_t>(buffer_[position_++ - buffer_start_]);
}

std::uint64_t Cursor::word(std::int64_t size) {
  const bool is_little = bytes_.memory()->machine().byte_order == std::endian::little;
  std::uint64_t value = 0;
  for (std::int64_t i = 0; i < size; ++i)
    value |= std::uint64_t{byte()} << (8 * (is_little ? i : size - 1 - i));
  return value;
}

std::int64_t Cursor::signed_word(std::int64_t size) {
  const std::int64_t unused = 64 - (8 * size);
  return static_cast<std::int64_t>(word(size) << unused) >> unused;
}

Bytes Cursor::take(std::uint64_t size) {
  Bytes part = bytes_.part(position_, size);
  position_ += part.size();
  return part;
}

std::string Cursor::name(std::uint64_t length) {
  std::string text(at_most(kMaxNameLength, length, "bytes in a name"), '\0');
  at_most(kMaxHeaderBytes, name_bytes_ += length, "bytes of names");
  for (char& c : text) c = static_cast<char>(byte());
  return text;
}

}  // namespace tensorloupe
