// The iq formats of 1 to 3 bits. A block of 256 has 32 octets, and each of those is one or two points of a
// codebook.
#include <bit>
#include <cmath>

#include "core/dtype/block_kit.h"
#include "core/dtype/codebooks.h"

namespace tensorloupe::blocks {
namespace {

constexpr std::ptrdiff_t kOctets = 32;

template <std::size_t kWidth>
void put_signed(const std::array<float, kWidth>& point, float scale, unsigned signs,
                float* __restrict values) {
  for (std::size_t i = 0; i < kWidth; ++i)
    values[i] = scale * point[i] * ((signs >> i & 1) != 0 ? -1.0F : 1.0F);
}

// The eighth sign makes the count of minuses even.
unsigned with_parity(unsigned seven) { return (seven & 127) | (std::popcount(seven & 127) & 1) << 7; }

int nibble(const Byte* bytes, std::ptrdiff_t i) { return bytes[i / 2] >> (i % 2 * 4) & 15; }

// scale; for each 4 octets, their indices and a word of 4 times 7 signs and a scale
void iq2_xxs(const Byte* block, float* values) {
  const Codebook<8>& book = iq2_xxs_codebook();
  for (std::ptrdiff_t i = 0; i < kOctets; ++i) {
    const Byte* const group = block + 2 + (i / 4 * 8);
    const std::uint32_t word = word_at(group + 4, 4);
    put_signed(book[group[i % 4]], half_at(block) * (0.5F + (word >> 28)) * 0.25F,
               with_parity(word >> (i % 4 * 7)), values + (8 * i));
  }
}

// scale, 32 words of a 9-bit index and 7 signs, 16 scales of 4 bits
void iq2_xs(const Byte* block, float* values) {
  const Codebook<8>& book = iq2_xs_codebook();
  for (std::ptrdiff_t i = 0; i < kOctets; ++i) {
    const std::uint32_t word = word_at(block + 2 + (2 * i), 2);
    put_signed(book[word & 511], half_at(block) * (0.5F + nibble(block + 66, i / 2)) * 0.25F,
               with_parity(word >> 9), values + (8 * i));
  }
}

// scale, 32 indices, 32 bytes of signs, 2 more bits for each index, 16 scales of 4 bits
void iq2_s(const Byte* block, float* values) {
  const Codebook<8>& book = iq2_s_codebook();
  for (std::ptrdiff_t i = 0; i < kOctets; ++i) {
    const int index = block[2 + i] | (block[66 + (i / 4)] >> (i % 4 * 2) & 3) << 8;
    put_signed(book[index], half_at(block) * (0.5F + nibble(block + 74, i / 2)) * 0.25F, block[34 + i],
               values + (8 * i));
  }
}

// scale, 64 indices, 8 words as in iq2_xxs
void iq3_xxs(const Byte* block, float* values) {
  const Codebook<4>& book = iq3_xxs_codebook();
  for (std::ptrdiff_t i = 0; i < 2 * kOctets; ++i) {
    const std::uint32_t word = word_at(block + 66 + (i / 8 * 4), 4);
    put_signed(book[block[2 + i]], half_at(block) * (0.5F + (word >> 28)) * 0.5F,
               with_parity(word >> (i / 2 % 4 * 7)) >> (i % 2 * 4), values + (4 * i));
  }
}

// scale, 64 indices, a ninth bit for each, 32 bytes of signs, 8 scales of 4 bits
void iq3_s(const Byte* block, float* values) {
  const Codebook<4>& book = iq3_s_codebook();
  for (std::ptrdiff_t i = 0; i < 2 * kOctets; ++i) {
    const int index = block[2 + i] | (block[66 + (i / 8)] >> (i % 8) & 1) << 8;
    put_signed(book[index], half_at(block) * (1 + (2 * nibble(block + 106, i / 8))), nibble(block + 74, i),
               values + (4 * i));
  }
}

void put_shifted(const std::array<float, 8>& point, float scale, bool is_down, float* __restrict values) {
  for (std::size_t i = 0; i < point.size(); ++i)
    values[i] = scale * (point[i] + (is_down ? -0.125F : 0.125F));
}

// scale, 32 indices; for each 4 octets, a word of 3 more bits for each, a 3-bit scale and the sign of the
// shift
void iq1_s(const Byte* block, float* values) {
  const Codebook<8>& book = iq1_codebook();
  for (std::ptrdiff_t i = 0; i < kOctets; ++i) {
    const std::uint32_t word = word_at(block + 34 + (i / 4 * 2), 2);
    put_shifted(book[block[2 + i] | (word >> (i % 4 * 3) & 7) << 8],
                half_at(block) * (1 + (2 * (word >> 12 & 7))), (word >> 15) != 0, values + (8 * i));
  }
}

std::uint16_t scale_of_iq1_m(const Byte* block) {
  unsigned bits = 0;
  for (int word = 0; word < 4; ++word) bits |= nibble(block + 48, (4 * word) + 3) << (4 * word);
  return bits;
}

bool is_finite_iq1_m(const Byte* block) { return std::isfinite(float16_to_float(scale_of_iq1_m(block))); }

// 32 indices, a nibble for each with 3 more bits and the sign of the shift, and 4 words. Each of those has 4
// scales of 3 bits, and a nibble of the block's scale.
void iq1_m(const Byte* block, float* values) {
  const Codebook<8>& book = iq1_codebook();
  const float scale = float16_to_float(scale_of_iq1_m(block));
  for (std::ptrdiff_t i = 0; i < kOctets; ++i) {
    const int more = nibble(block + 32, i);
    const std::uint32_t own = word_at(block + 48 + (i / 8 * 2), 2) >> (i / 2 % 4 * 3) & 7;
    put_shifted(book[block[i] | (more & 7) << 8], scale * (1 + (2 * own)), more >= 8, values + (8 * i));
  }
}

}  // namespace

const BlockFormat kIq1S = format_of<256, 50, iq1_s>();
const BlockFormat kIq1M = format_of<256, 56, iq1_m, is_finite_iq1_m>();
const BlockFormat kIq2Xxs = format_of<256, 66, iq2_xxs>();
const BlockFormat kIq2Xs = format_of<256, 74, iq2_xs>();
const BlockFormat kIq2S = format_of<256, 82, iq2_s>();
const BlockFormat kIq3Xxs = format_of<256, 98, iq3_xxs>();
const BlockFormat kIq3S = format_of<256, 110, iq3_s>();

}  // namespace tensorloupe::blocks
