#pragma once

#include <optional>

#include "core/base/address.h"

// The few instructions of aarch64 that depend on where they are.
namespace tensorloupe::aarch64 {

inline constexpr std::int64_t kInstructionBytes = 4;

constexpr std::uint32_t field(std::uint32_t instruction, int first_bit, int bits) {
  return instruction >> first_bit & ((1U << bits) - 1);
}

constexpr std::int64_t signed_field(std::uint32_t instruction, int first_bit, int bits) {
  return static_cast<std::int32_t>(instruction << (32 - first_bit - bits)) >> (32 - bits);
}

// What `adr` or `adrp` puts into its register.
inline std::optional<Address> address_made_by(std::uint32_t instruction, Address place) {
  constexpr std::int64_t kPageBytes = 4096;
  if ((instruction & 0x1f000000) != 0x10000000) return std::nullopt;
  const std::int64_t offset = (signed_field(instruction, 5, 19) * 4) + field(instruction, 29, 2);
  if (field(instruction, 31, 1) == 0) return place + offset;
  return Address{place.value - (place.value % kPageBytes)} + (offset * kPageBytes);
}

// The bits in which a branch has its distance, in instructions.
struct Branch {
  int first_bit;
  int bits;

  bool is_conditional() const { return first_bit != 0; }
  Address target(std::uint32_t instruction, Address place) const {
    return place + (signed_field(instruction, first_bit, bits) * kInstructionBytes);
  }
  std::uint32_t with_distance(std::uint32_t instruction, std::int64_t bytes) const {
    const std::uint32_t mask = ((1U << bits) - 1) << first_bit;
    return (instruction & ~mask) |
           (static_cast<std::uint32_t>(bytes / kInstructionBytes) << first_bit & mask);
  }
};

// b and bl; b.cond, cbz and cbnz; tbz and tbnz.
inline std::optional<Branch> branch_in(std::uint32_t instruction) {
  if ((instruction & 0x7c000000) == 0x14000000) return Branch{0, 26};
  if ((instruction & 0xff000000) == 0x54000000 || (instruction & 0x7e000000) == 0x34000000)
    return Branch{5, 19};
  if ((instruction & 0x7e000000) == 0x36000000) return Branch{5, 14};
  return std::nullopt;
}

}  // namespace tensorloupe::aarch64
