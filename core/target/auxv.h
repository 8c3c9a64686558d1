#pragma once

#include "core/host/memory.h"

namespace tensorloupe {

inline constexpr std::size_t kRandomBytes = 16;

// Where the kernel put the random bytes that it gives each program at its start (AT_RANDOM), by the
// auxiliary vector. They tell one run from another.
inline std::optional<Address> random_bytes_address(std::vector<std::byte> auxv, Machine machine) {
  constexpr std::uint64_t kAtRandom = 25;
  const std::int64_t size = std::ssize(auxv);
  const std::int64_t word = machine.pointer_size;
  BufferMemory entries(machine, std::move(auxv));
  for (std::int64_t offset = 0; offset + (2 * word) <= size; offset += 2 * word) {
    const Address entry = BufferMemory::kStart + offset;
    if (entries.read_unsigned(entry, word) == kAtRandom) return entries.read_pointer(entry + word);
  }
  return std::nullopt;
}

}  // namespace tensorloupe
