#pragma once

#include "core/io/file.h"

namespace tensorloupe {

// Where bytes are written, through a buffer. Every failure throws.
class Sink {
 public:
  virtual ~Sink() = default;
  Sink(const Sink&) = delete;
  Sink& operator=(const Sink&) = delete;

  void write(std::span<const std::byte> bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }

  // The low `size` bytes, little-endian.
  void write_word(std::uint64_t value, std::int64_t size);

  // Leaves the next `size` bytes to `write_at`, which any thread may call, and returns where they start.
  // Absent if they are better written in order: they are few, or go to no file.
  std::optional<std::int64_t> leave_room(std::int64_t size);
  void write_at(std::int64_t position, std::span<const std::byte> bytes) const;

  void seek(std::int64_t position);
  std::int64_t position() const { return written_to_ + std::ssize(buffer_); }
  std::int64_t size() const { return std::max(size_, position()); }

 protected:
  explicit Sink(std::int64_t buffer_bytes) : buffer_bytes_(buffer_bytes) {}

  void flush();

  // Called before the first bytes leave the buffer, unless `file_` is open by then.
  virtual void open() {}

  Descriptor file_;
  Path path_;  // For errors.
  std::vector<std::byte> buffer_;

 private:
  void write_through(std::span<const std::byte> bytes);

  std::int64_t buffer_bytes_;
  std::int64_t written_to_ = 0;
  std::int64_t size_ = 0;
};

// A file that appears whole or not at all. Until `commit` it has no name, or a temporary one on a file system
// that needs that. It keeps the owner, the permissions and the other names of a file that it replaces.
class OutputFile final : public Sink {
 public:
  OutputFile(const Path& path, bool may_overwrite);
  ~OutputFile() override;

  void commit();

 private:
  bool take_attributes_of_target();
  void copy_into_target();

  Path target_;     // With symbolic links followed, so that they stay links.
  Path temporary_;  // Empty while it has no name.
  bool may_overwrite_;
};

// A file in TMPDIR that goes with its last descriptor.
Descriptor unnamed_file();

// Bytes to be read back: in memory while they are few, and beyond that in a temporary file without a name.
class TemporaryFile final : public Sink {
 public:
  TemporaryFile();
  Bytes finish() &&;

 private:
  void open() override;
};

// Appends whole lines to a new file, each at once, so that a crash loses none. It keeps no descriptor, which
// a hunted program could close and use again.
class Journal final : private Sink {
 public:
  explicit Journal(const Path& path);
  void write(std::string_view lines);

 private:
  void open() override { open_with(0); }
  void open_with(int flags);
};

}  // namespace tensorloupe
