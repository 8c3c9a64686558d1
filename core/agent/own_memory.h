#pragma once

#include <array>

#include "core/host/memory.h"

namespace tensorloupe::agent {

// This process's memory. A bad address is a fault, and no crash.
class OwnMemory final : public Memory {
 public:
  OwnMemory() : Memory({}) {}

  std::optional<Fault> read(Address address, std::span<std::byte> destination) override;

  // For when the program has run. A page is tried once, and then read directly.
  void forget_pages() { pages_.fill(0); }

  // For what another thread may free meanwhile. The kernel then does each read, where it allows that.
  template <class Work>
  auto carefully(const Work& work) {
    is_careful_ = true;
    auto result = work();
    is_careful_ = false;
    return result;
  }

 private:
  bool is_readable(std::uint64_t page);

  std::array<std::uint64_t, 64> pages_{};
  bool is_careful_ = false;
};

}  // namespace tensorloupe::agent
