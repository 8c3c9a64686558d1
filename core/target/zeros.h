#pragma once

#include <algorithm>
#include <cstring>

#include "core/host/memory.h"

// A debugger reads through page protection. A guard page, or the range that CUDA reserves for a device's
// memory, then comes as zeros and with no error.
namespace tensorloupe {

// The smallest that any target has.
inline constexpr std::uint64_t kPageBytes = 4096;

inline bool is_all_zeros(std::span<const std::byte> bytes) {
  return bytes.empty() || (bytes.front() == std::byte{0} &&
                           std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0);
}

// `bytes` were read at `address`. Finds the first page of which they have only zeros, and for whose first
// such address `is_protected` holds.
template <class IsProtected>
std::optional<Fault> first_zero_page(Address address, std::span<const std::byte> bytes,
                                     const IsProtected& is_protected) {
  while (!bytes.empty()) {
    const std::size_t size = std::min<std::uint64_t>(bytes.size(), kPageBytes - (address.value % kPageBytes));
    if (is_all_zeros(bytes.first(size)) && is_protected(address))
      return Fault{address, Fault::Reason::Protected};
    address = address + static_cast<std::int64_t>(size);
    bytes = bytes.subspan(size);
  }
  return std::nullopt;
}

}  // namespace tensorloupe
