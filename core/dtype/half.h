#pragma once

#include <bit>
#include <cstdint>

namespace tensorloupe {

// IEEE binary16: a sign, 5 bits of exponent with a bias of 15, and 10 of fraction.
constexpr float float16_to_float(std::uint16_t bits) {
  const std::uint32_t sign = (bits & 0x8000U) << 16;
  const std::uint32_t magnitude = bits & 0x7fffU;
  std::uint32_t widened = 0;
  if (magnitude >= 0x7c00) {
    widened = magnitude << 13 | 0x7f800000U;
  } else if (magnitude >= 0x0400) {
    widened = (magnitude << 13) + ((127U - 15U) << 23);
  } else {
    widened = std::bit_cast<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
  }
  return std::bit_cast<float>(sign | widened);
}

// The upper half of a float32.
constexpr float bfloat16_to_float(std::uint16_t bits) {
  return std::bit_cast<float>(static_cast<std::uint32_t>(bits) << 16);
}

}  // namespace tensorloupe
