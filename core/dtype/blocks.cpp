// Each product is taken in ggml's order, so that the values are its own to the last bit.
#include "core/dtype/blocks.h"

#include <array>
#include <cmath>

#include "core/dtype/half.h"

namespace tensorloupe::blocks {
namespace {

using Byte = std::uint8_t;

float half_at(const Byte* bytes) { return float16_to_float(bytes[0] | bytes[1] << 8); }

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

// scale, 16 bytes that choose among fixed levels
void iq4_nl(const Byte* block, float* values) {
  static constexpr std::array<float, 16> kLevels{-127, -104, -83, -65, -49, -35, -22, -10,
                                                 1,    13,   25,  38,  53,  69,  89,  113};
  from_nibbles(block + 2, values, [scale = half_at(block)](int, int q) { return scale * kLevels[q]; });
}

// exponent, 16 bytes of E2M1. ggml doubles the levels and halves the scale, and has no -0 and no NaN.
void mxfp4(const Byte* block, float* values) {
  static constexpr std::array<float, 16> kLevels{0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};
  from_nibbles(block + 1, values,
               [scale = std::ldexp(1.0F, block[0] - 128)](int, int q) { return scale * kLevels[q]; });
}

// In the K formats, each 32 bytes hold 2 bits for each of four runs of 32 values.
int two_bits(const Byte* bytes, int i) { return bytes[(i / 128 * 32) + (i % 32)] >> (i / 32 % 4 * 2) & 3; }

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

// The compiler vectorises these loops by itself. A product that is added to is exact, so fusing changes no
// bit.
template <std::int64_t kElements, std::int64_t kBytes, void (*kDecode)(const Byte*, float*)>
struct Run {
  static void portable(const Byte* blocks, std::int64_t count, float* values) {
    for (std::int64_t i = 0; i < count; ++i) kDecode(blocks + (i * kBytes), values + (i * kElements));
  }
#ifdef __x86_64__
  [[gnu::target("avx2,fma"), gnu::flatten]] static void wide(const Byte* blocks, std::int64_t count,
                                                             float* values) {
    portable(blocks, count, values);
  }
  static void best(const Byte* blocks, std::int64_t count, float* values) {
    (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? wide : portable)(blocks, count,
                                                                                        values);
  }
#else
  static constexpr auto best = portable;
#endif
};

template <std::int64_t kElements, std::int64_t kBytes, void (*kDecode)(const Byte*, float*)>
constexpr BlockFormat format_of() noexcept {
  return {kElements, kBytes, Run<kElements, kBytes, kDecode>::best};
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

}  // namespace tensorloupe::blocks
