// Each product is taken in ggml's order, so that the values are its own to the last bit.
#include "core/dtype/blocks.h"

#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "core/dtype/block_kit.h"

namespace tensorloupe::blocks {
namespace {

// 32 values in 16 bytes: the low halves come first. `value(i, nibble)` gives element i.
template <class Value>
void from_nibbles(const Byte* __restrict nibbles, float* __restrict values, const Value& value) {
  for (int i = 0; i < 16; ++i) {
    values[i] = value(i, nibbles[i] & 15);
    values[i + 16] = value(i + 16, nibbles[i] >> 4);
  }
}

int fifth_bit(const Byte* bits, int i) { return (bits[i / 8] >> (i % 8) & 1) << 4; }

// scale, 16 bytes
void q4_0(const Byte* block, float* values) {
  from_nibbles(block + 2, values, [scale = half_at(block)](int, int q) { return scale * (q - 8); });
}

// scale, minimum, 16 bytes
void q4_1(const Byte* block, float* values) {
  from_nibbles(block + 4, values, [scale = half_at(block), least = half_at(block + 2)](int, int q) {
    return (scale * q) + least;
  });
}

// As the two above, with 4 bytes of fifth bits before the nibbles.
void q5_0(const Byte* block, float* values) {
  from_nibbles(block + 6, values, [=, scale = half_at(block)](int i, int q) {
    return scale * ((q | fifth_bit(block + 2, i)) - 16);
  });
}

void q5_1(const Byte* block, float* values) {
  from_nibbles(block + 8, values, [=, scale = half_at(block), least = half_at(block + 2)](int i, int q) {
    return (scale * (q | fifth_bit(block + 4, i))) + least;
  });
}

// scale, 32 signed bytes
void q8_0(const Byte* __restrict block, float* __restrict values) {
  const float scale = half_at(block);
  for (int i = 0; i < 32; ++i) values[i] = scale * static_cast<std::int8_t>(block[2 + i]);
}

// The same with the block's sum after the scale
void q8_1(const Byte* __restrict block, float* __restrict values) {
  const float scale = half_at(block);
  for (int i = 0; i < 32; ++i) values[i] = scale * static_cast<std::int8_t>(block[4 + i]);
}

// float32 scale, 256 signed bytes, 16 sums
void q8_k(const Byte* __restrict block, float* __restrict values) {
  const auto scale = std::bit_cast<float>(word_at(block, 4));
  for (int i = 0; i < 256; ++i) values[i] = scale * static_cast<std::int8_t>(block[4 + i]);
}

// scale, a sign for each of 128
void q1_0(const Byte* __restrict block, float* __restrict values) {
  const float scale = half_at(block);
  for (int i = 0; i < 128; ++i) values[i] = (block[2 + (i / 8)] >> (i % 8) & 1) != 0 ? scale : -scale;
}

// scale, two bits for each of 64
void q2_0(const Byte* __restrict block, float* __restrict values) {
  const float scale = half_at(block);
  for (int i = 0; i < 64; ++i) values[i] = scale * ((block[2 + (i / 4)] >> (i % 4 * 2) & 3) - 1);
}

constexpr std::array<float, 16> kUnevenLevels{-127, -104, -83, -65, -49, -35, -22, -10,
                                              1,    13,   25,  38,  53,  69,  89,  113};

// scale, 16 bytes that choose among fixed levels
void iq4_nl(const Byte* block, float* values) {
  from_nibbles(block + 2, values, [scale = half_at(block)](int, int q) { return scale * kUnevenLevels[q]; });
}

// scale, the high 2 and the low 4 bits of 8 more, and 8 times 16 such bytes
void iq4_xs(const Byte* block, float* values) {
  for (std::ptrdiff_t group = 0; group < 8; ++group) {
    const int low = block[4 + (group / 2)] >> (group % 2 * 4) & 15;
    const int high = static_cast<int>(word_at(block + 2, 2) >> (2 * group) & 3);
    from_nibbles(
        block + 8 + (16 * group), values + (32 * group),
        [scale = half_at(block) * ((low | high << 4) - 32)](int, int q) { return scale * kUnevenLevels[q]; });
  }
}

// E2M1. ggml doubles the levels and halves the scale, and has no -0 and no NaN.
constexpr std::array<float, 16> kFloat4Levels{0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

// exponent, 16 bytes
void mxfp4(const Byte* block, float* values) {
  from_nibbles(block + 1, values,
               [scale = std::ldexp(1.0F, block[0] - 128)](int, int q) { return scale * kFloat4Levels[q]; });
}

// 4 scales of E4M3 whose sign is ignored and whose NaN means 0, and 8 bytes for each
void nvfp4(const Byte* __restrict block, float* __restrict values) {
  for (int group = 0; group < 4; ++group) {
    const int exponent = block[group] >> 3 & 15;
    const int fraction = block[group] & 7;
    const float scale = block[group] == 0x7f ? 0
                        : exponent == 0      ? 0x1p-10F * fraction
                                             : 0x1p-11F * ((8 + fraction) << exponent);
    for (int i = 0; i < 16; ++i)
      values[(16 * group) + i] = scale * kFloat4Levels[block[4 + (8 * group) + (i % 8)] >> (i / 8 * 4) & 15];
  }
}

// Runs of 32, 16 and 4 bytes, and the scale. A byte is a fraction with 5 ternary digits, or in the last
// run 4.
void tq1_0(const Byte* __restrict block, float* __restrict values) {
  const float scale = half_at(block + 52);
  for (const auto& [width, end] : {std::pair{32, 243}, {16, 243}, {4, 81}}) {
    for (int power = 1; power < end; power *= 3) {
      for (int i = 0; i < width; ++i) *values++ = scale * ((((block[i] * power % 256) * 3) >> 8) - 1);
    }
    block += width;
  }
}

// In the K formats, each 32 bytes hold 2 bits for each of four runs of 32 values.
int two_bits(const Byte* bytes, int i) { return bytes[(i / 128 * 32) + (i % 32)] >> (i / 32 % 4 * 2) & 3; }

// 64 bytes, scale
void tq2_0(const Byte* __restrict block, float* __restrict values) {
  const float scale = half_at(block + 64);
  for (int i = 0; i < 256; ++i) values[i] = scale * (two_bits(block, i) - 1);
}

// 16 pairs of 4-bit scale and minimum, 64 bytes, and the scale of each of those two
void q2_k(const Byte* __restrict block, float* __restrict values) {
  for (int group = 0; group < 16; ++group) {
    const float scale = half_at(block + 80) * (block[group] & 15);
    const float least = half_at(block + 82) * (block[group] >> 4);
    for (int i = 16 * group; i < 16 * (group + 1); ++i) values[i] = (scale * two_bits(block + 16, i)) - least;
  }
}

// 32 bytes of third bits, 64 bytes, 16 scales of 4 + 2 bits, and their scale
void q3_k(const Byte* __restrict block, float* __restrict values) {
  const Byte* const scales = block + 96;
  for (int group = 0; group < 16; ++group) {
    const int low = scales[group % 8] >> (group / 8 * 4) & 15;
    const int high = scales[8 + (group % 4)] >> (group / 4 * 2) & 3;
    const float scale = half_at(block + 108) * ((low | high << 4) - 32);
    for (int i = 16 * group; i < 16 * (group + 1); ++i)
      values[i] = scale * ((two_bits(block + 32, i) | (block[i % 32] >> (i / 32) & 1) << 2) - 4);
  }
}

// Two scales, 8 pairs of 6-bit scale and minimum in 12 bytes, 32 bytes of fifth bits in q5_K, and 128 bytes
template <bool kFiveBits>
void q4_or_5_k(const Byte* __restrict block, float* __restrict values) {
  const Byte* const pairs = block + 4;
  const Byte* const fifths = block + 16;
  const Byte* const nibbles = block + (kFiveBits ? 48 : 16);
  const float scale_unit = half_at(block);
  const float least_unit = half_at(block + 2);
  std::array<float, 8> scales{};
  std::array<float, 8> leasts{};
  for (int group = 0; group < 4; ++group) {
    scales[group] = scale_unit * (pairs[group] & 63);
    leasts[group] = least_unit * (pairs[group + 4] & 63);
    scales[group + 4] = scale_unit * ((pairs[group + 8] & 15) | pairs[group] >> 6 << 4);
    leasts[group + 4] = least_unit * (pairs[group + 8] >> 4 | pairs[group + 4] >> 6 << 4);
  }
  for (int group = 0; group < 8; group += 2) {
    for (int i = 0; i < 32; ++i) {
      const int both = nibbles[(16 * group) + i];
      const int high = kFiveBits ? fifths[i] >> group << 4 : 0;
      values[(32 * group) + i] = (scales[group] * ((both & 15) | (high & 16))) - leasts[group];
      values[(32 * group) + 32 + i] =
          (scales[group + 1] * (both >> 4 | (high >> 1 & 16))) - leasts[group + 1];
    }
  }
}

// 128 bytes of nibbles, 64 of two more bits, 16 signed scales, and their scale
void q6_k(const Byte* __restrict block, float* __restrict values) {
  for (int group = 0; group < 16; ++group) {
    const float scale = half_at(block + 208) * static_cast<std::int8_t>(block[192 + group]);
    for (int i = 16 * group; i < 16 * (group + 1); ++i) {
      const int low = block[(i / 128 * 64) + (i % 64)] >> (i / 64 % 2 * 4) & 15;
      values[i] = scale * ((low | two_bits(block + 128, i) << 4) - 32);
    }
  }
}

}  // namespace

const BlockFormat kQ40 = format_of<32, 18, q4_0>();
const BlockFormat kQ41 = format_of<32, 20, q4_1>();
const BlockFormat kQ50 = format_of<32, 22, q5_0>();
const BlockFormat kQ51 = format_of<32, 24, q5_1>();
const BlockFormat kQ80 = format_of<32, 34, q8_0>();
const BlockFormat kQ2K = format_of<256, 84, q2_k>();
const BlockFormat kQ3K = format_of<256, 110, q3_k>();
const BlockFormat kQ4K = format_of<256, 144, q4_or_5_k<false>>();
const BlockFormat kQ5K = format_of<256, 176, q4_or_5_k<true>>();
const BlockFormat kQ6K = format_of<256, 210, q6_k>();
const BlockFormat kIq4Nl = format_of<32, 18, iq4_nl>();
const BlockFormat kMxfp4 = format_of<32, 17, mxfp4>();
const BlockFormat kQ10 = format_of<128, 18, q1_0>();
const BlockFormat kQ20 = format_of<64, 18, q2_0>();
const BlockFormat kQ81 = format_of<32, 36, q8_1>();
const BlockFormat kQ8K = format_of<256, 292, q8_k>();
const BlockFormat kIq4Xs = format_of<256, 136, iq4_xs>();
const BlockFormat kNvfp4 = format_of<64, 36, nvfp4>();
const BlockFormat kTq10 = format_of<256, 54, tq1_0>();
const BlockFormat kTq20 = format_of<256, 66, tq2_0>();

}  // namespace tensorloupe::blocks
