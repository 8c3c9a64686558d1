#pragma once

#include "core/io/cursor.h"
#include "core/io/sink.h"

// Reading a zip archive, by libzip. It lives no longer than its Job.
namespace tensorloupe {

class ZipArchive {
 public:
  ZipArchive(const Bytes& file, Job& job);
  ~ZipArchive();
  ZipArchive(const ZipArchive&) = delete;
  ZipArchive& operator=(const ZipArchive&) = delete;

  static bool recognizes(const Bytes& file) { return file.starts_with("PK\3\4"); }

  // The archives that lie one after another in the file. Whatever ends in no archive is the first of them.
  static std::vector<Bytes> split(const Bytes& file, Job& job);

  // Whether the file ends where an archive does. If not, libzip may still find one before that.
  static bool ends(const Bytes& file);

  // The functions below take a position in this list.
  const std::vector<std::string>& names() const { return names_; }
  std::optional<std::size_t> find(const std::string& name) const;

  // As the archive's directory has it.
  std::uint64_t size_of(std::size_t member) const;
  bool has_checksum(std::size_t member) const;

  // Up to `limit` bytes from the start.
  Bytes head(std::size_t member, std::int64_t limit);

  // A member that is compressed is unpacked whole, and its checksum is verified. One that is stored is read
  // in place, and verified only on request.
  Bytes contents(std::size_t member, bool verify_stored);

 private:
  struct State;

  std::int64_t start_of(std::size_t member);

  std::unique_ptr<State> state_;
  std::vector<std::string> names_;
};

}  // namespace tensorloupe
