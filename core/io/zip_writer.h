#pragma once

#include "core/io/format.h"

namespace tensorloupe {

// Writes a zip archive. libzip would take each member in order, 8 KiB at a time, and with zlib's slow CRC.
class ZipWriter {
 public:
  ZipWriter(Sink& sink, bool compress) : sink_(sink), compress_(compress) {}

  // A member whose bytes are `head` and then `elements`.
  void add(const std::string& name, std::string_view head, ByteStream elements);

  void finish();

 private:
  struct Member {
    std::string name;
    std::int64_t offset;
    std::int64_t size;
    std::int64_t stored_size = 0;
    std::uint32_t checksum = 0;

    // Deflating may add a little to a size, and the header is written before.
    bool needs_zip64() const { return std::max(offset, size) >= INT32_MAX; }
  };

  void write_header(const Member& member, bool is_in_directory);

  Sink& sink_;
  bool compress_;
  std::vector<Member> members_;
};

}  // namespace tensorloupe
