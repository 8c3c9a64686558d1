#pragma once

#include <filesystem>
#include <utility>

#include "core/io/bytes.h"

namespace tensorloupe {

using Path = std::filesystem::path;

// A path as a user typed it: "~" and "~user" are expanded.
Path expanded_path(std::string_view typed);

// An absolute path for a message: from the working folder on, if it is under that.
std::string shown_path(const Path& path);

// "cannot open a.npy: No such file or directory", with a way out that suits `number`, a value of errno.
Error file_error(std::string_view verb, const Path& path, int number);

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() { close(); }

  int number() const { return number_; }
  bool is_open() const { return number_ >= 0; }

  // False, with errno set, if what was written may be lost.
  bool close();

 private:
  int number_;
};

// The bytes of a regular file, read as they are needed. They are not mapped: another program that cut the
// file short would then kill the debugger.
Bytes open_file(const Path& path);
Bytes file_bytes(Descriptor file, std::int64_t size, const Path& path);

}  // namespace tensorloupe
