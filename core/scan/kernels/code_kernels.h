#pragma once

#include <array>
#include <cstdint>
#include <span>

// The inner loops that turn codes, scales and zero points into values.
namespace tensorloupe::kernels {

// For each of eight codes, the nibble of a little-endian word that has it, from the lowest.
using NibbleOrder = std::array<std::uint8_t, 8>;

// `codes` has a multiple of eight.
void spread_nibbles(const std::uint8_t* pairs, const NibbleOrder& order, std::span<std::uint8_t> codes);

// Each code is `bits` bits of a word of `low`, from bit `shift` on, and runs on into that of `high`.
void cut_words(const std::uint32_t* low, const std::uint32_t* high, int shift, int bits,
               std::span<std::uint8_t> codes);

// `levels` has 16 or 256 values, and no code is beyond them.
void look_up(const std::uint8_t* codes, std::span<const float> levels, std::span<float> values);

// A value is (level - zero) * scale + offset, in float32. `group` neighbours share those three.
struct Factors {
  const float* scales;
  const float* zeros;    // May be null.
  const float* offsets;  // The same.
  std::int64_t group;
};

// The first level is that of element `first` of the groups.
void rescale(const float* levels, const Factors& factors, std::int64_t first, std::span<float> values);

}  // namespace tensorloupe::kernels
