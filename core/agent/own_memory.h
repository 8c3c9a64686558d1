#pragma once

#include <array>

#include "core/host/memory.h"

namespace tensorloupe::agent {

// This process's memory. A bad address is a fault, and no crash.
class OwnMemory final : public Memory {
 public:
  OwnMemory() : Memory({}) {}

  std::optional<Fault> read(Address address, std::span<std::byte> destination) override;
  bool is_own() const override { return true; }

  // For when the program has run. A page is tried once, and then read directly.
  void forget_pages() { pages_.fill(0); }

  // While one lives, what another thread may free can be read. The kernel then copies each block that is
  // asked for, where it allows that.
  class Care {
   public:
    explicit Care(OwnMemory& memory) : memory_(memory) {
      if (memory.cares_++ == 0) memory.starts_.fill(0);
    }
    ~Care() { --memory_.cares_; }
    Care(const Care&) = delete;
    Care& operator=(const Care&) = delete;

   private:
    OwnMemory& memory_;
  };

 private:
  static constexpr std::size_t kBlock = 512;
  static constexpr std::size_t kBlocks = 256;

  bool is_readable(std::uint64_t page);

  // The bytes from there to the end of the page, or under care, of the block. Empty if they cannot be read.
  std::span<const std::byte> bytes_from(Address address);

  std::array<std::uint64_t, 64> pages_{};
  int cares_ = 0;
  std::array<std::uint64_t, kBlocks> starts_{};
  std::array<std::array<std::byte, kBlock>, kBlocks> blocks_;
};

}  // namespace tensorloupe::agent
