#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>

namespace tensorloupe {

// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() { close(); }

  // Closed, with errno set, if that fails. It never waits, as it would for a FIFO.
  static Descriptor for_reading(const std::string& path);

  int number() const { return number_; }
  int release() { return std::exchange(number_, -1); }
  bool is_open() const { return number_ >= 0; }

  // How many bytes there were before the end of the file; or -1, with errno set. Any thread may call it.
  std::int64_t read_at(std::int64_t offset, std::span<std::byte> destination) const;

  // False, with errno set, if what was written may be lost.
  bool close();

 private:
  int number_ = -1;
};

}  // namespace tensorloupe
