#pragma once

#include "core/io/bytes.h"
#include "core/scan/engine/job.h"

namespace tensorloupe {

// The most tensors in one file, and the longest name of one.
inline constexpr std::uint64_t kMaxEntries = 1 << 19;
inline constexpr std::uint64_t kMaxNameLength = 4096;

// Of all the names in one file. It is also the limit of safetensors itself.
inline constexpr std::uint64_t kMaxHeaderBytes = 100'000'000;

// `number`, or an error that says it is too much of `what`.
std::int64_t at_most(std::uint64_t limit, std::uint64_t number, std::string_view what);

// Reads a header from front to back, through a small buffer. It throws at the end, and on Ctrl-C.
class Cursor {
 public:
  Cursor(Bytes bytes, Job& job) : bytes_(std::move(bytes)), job_(job) {}

  std::int64_t position() const { return position_; }
  bool is_at_end() const { return position_ == bytes_.size(); }

  std::uint8_t byte();

  // Of 1 to 8 bytes, in the order of the bytes' memory.
  std::uint64_t word(std::int64_t size);
  std::int64_t signed_word(std::int64_t size);

  // Steps over `size` bytes without reading them.
  Bytes take(std::uint64_t size);

  // Throws past kMaxNameLength, or once all the names together pass kMaxHeaderBytes.
  std::string name(std::uint64_t length);

 private:
  Bytes bytes_;
  Job& job_;
  std::int64_t position_ = 0;
  std::int64_t buffer_start_ = 0;
  std::vector<std::byte> buffer_;
  std::uint64_t name_bytes_ = 0;
};

}  // namespace tensorloupe
