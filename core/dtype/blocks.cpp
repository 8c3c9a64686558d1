// The formats whose values are scaled integers. Each product is taken in ggml's order, so that the values are
// its own to the last bit.
#include "core/dtype/blocks.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <tuple>
#include <utility>

#include "core/dtype/block_kit.h"

namespace tensorloupe::blocks {
namespace {

using Code = std::int8_t;

// One block's part of Groups.
struct Out {
  Code* __restrict codes;
  float* __restrict scales;
  float* __restrict offsets;
};

// Byte by byte. GCC does not vectorise such short loops by itself.
using Bytes [[gnu::vector_size(16)]] = Byte;

Bytes bytes_at(const Byte* first) {
  Bytes bytes;
  std::memcpy(&bytes, first, sizeof bytes);
  return bytes;
}

void put(Bytes bytes, Code* codes) { std::memcpy(codes, &bytes, sizeof bytes); }

// 16 for each bit that is set in `mask`.
Bytes fifths_of(Bytes bytes, Bytes mask) { return ((bytes & mask) == mask) & 16; }

// 32 codes in 16 bytes: the low halves come first.
void from_nibbles(const Byte* nibbles, Code* codes, Byte bias = 0) {
  const Bytes both = bytes_at(nibbles);
  put((both & 15) - bias, codes);
  put((both >> 4) - bias, codes + 16);
}

// The same after 4 bytes of fifth bits.
void from_five_bits(const Byte* bits, Code* codes, Byte bias = 0) {
  const auto fifths = [](const Byte* two) {
    using Longs [[gnu::vector_size(16)]] = std::uint64_t;
    const auto spread =
        std::bit_cast<Bytes>(Longs{two[0] * 0x0101010101010101U, two[1] * 0x0101010101010101U});
    return fifths_of(spread, Bytes{1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128});
  };
  const Bytes both = bytes_at(bits + 4);
  put((both & 15) + fifths(bits) - bias, codes);
  put((both >> 4) + fifths(bits + 2) - bias, codes + 16);
}

// Whether float32 holds each x * a + y * b, for the float16 x and y at `halves` and integers of so many bits.
template <int kBitsOfA, int kBitsOfB>
bool is_exact_sum(const Byte* halves) {
  const auto exponent = [](const Byte* half) { return std::max(half[1] >> 2 & 31, 1); };
  const auto is_zero = [](const Byte* half) { return (word_at(half, 2) & 0x7fff) == 0; };
  constexpr int kSpareBits = 24 - 11 - 1;
  const int apart = exponent(halves) - exponent(halves + 2);
  return (apart <= kSpareBits - kBitsOfA && -apart <= kSpareBits - kBitsOfB) || is_zero(halves) ||
         is_zero(halves + 2);
}

// scale, 16 bytes
void q4_0(const Byte* block, Out out) {
  out.scales[0] = half_at(block);
  from_nibbles(block + 2, out.codes, 8);
}

// scale, minimum, 16 bytes
bool q4_1(const Byte* block, Out out) {
  out.scales[0] = half_at(block);
  out.offsets[0] = half_at(block + 2);
  from_nibbles(block + 4, out.codes);
  return is_exact_sum<4, 0>(block);
}

// As the two above, with 4 bytes of fifth bits before the nibbles.
void q5_0(const Byte* block, Out out) {
  out.scales[0] = half_at(block);
  from_five_bits(block + 2, out.codes, 16);
}

bool q5_1(const Byte* block, Out out) {
  out.scales[0] = half_at(block);
  out.offsets[0] = half_at(block + 2);
  from_five_bits(block + 4, out.codes);
  return is_exact_sum<5, 0>(block);
}

// scale; in q8_1 the block's sum; 32 signed bytes
template <int kStart>
void q8(const Byte* block, Out out) {
  out.scales[0] = half_at(block);
  std::memcpy(out.codes, block + kStart, 32);
}

// float32 scale, 256 signed bytes, 16 sums. Its products round, so it has no Grouping.
void q8_k(const Byte* __restrict block, float* __restrict values) {
  const auto scale = std::bit_cast<float>(word_at(block, 4));
  for (int i = 0; i < 256; ++i) values[i] = scale * static_cast<std::int8_t>(block[4 + i]);
}

bool is_finite_q8_k(const Byte* block) {
  return std::isfinite(std::bit_cast<float>(word_at(block, 4)) * 128);
}

// scale, a sign for each of 128
void q1_0(const Byte* __restrict block, Out out) {
  std::fill_n(out.scales, 4, half_at(block));
  for (int i = 0; i < 128; ++i) out.codes[i] = (block[2 + (i / 8)] >> (i % 8) & 1) != 0 ? 1 : -1;
}

// scale, two bits for each of 64
void q2_0(const Byte* __restrict block, Out out) {
  std::fill_n(out.scales, 2, half_at(block));
  for (int i = 0; i < 64; ++i) out.codes[i] = static_cast<Code>((block[2 + (i / 4)] >> (i % 4 * 2) & 3) - 1);
}

constexpr Levels kUnevenLevels{-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};

// scale, 16 bytes that choose among fixed levels
void iq4_nl(const Byte* block, Out out) {
  out.scales[0] = half_at(block);
  from_nibbles(block + 2, out.codes);
}

// scale, the high 2 and the low 4 bits of 8 more, and 8 times 16 such bytes
void iq4_xs(const Byte* __restrict block, Out out) {
  const float unit = half_at(block);
  for (std::ptrdiff_t group = 0; group < 8; ++group) {
    const int low = block[4 + (group / 2)] >> (group % 2 * 4) & 15;
    const int high = static_cast<int>(word_at(block + 2, 2) >> (2 * group) & 3);
    out.scales[group] = unit * ((low | high << 4) - 32);
    from_nibbles(block + 8 + (16 * group), out.codes + (32 * group));
  }
}

// E2M1. ggml doubles the levels and halves the scale, and has no -0 and no NaN.
constexpr Levels kFloat4Levels{0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

// The scale is 2 to the power of this byte less 128; 16 bytes
void mxfp4(const Byte* block, Out out) {
  out.scales[0] = std::bit_cast<float>(block[0] < 2 ? 0x200000 << block[0] : (block[0] - 1) << 23);
  from_nibbles(block + 1, out.codes);
}

bool is_finite_mxfp4(const Byte* block) { return block[0] <= 252; }

// 4 scales of E4M3 whose sign is ignored and whose NaN means 0, and 8 bytes for each
void nvfp4(const Byte* __restrict block, Out out) {
  for (int group = 0; group < 4; ++group) {
    const int exponent = block[group] >> 3 & 15;
    const int fraction = block[group] & 7;
    out.scales[group] = block[group] == 0x7f ? 0
                        : exponent == 0      ? 0x1p-10F * fraction
                                             : 0x1p-11F * ((8 + fraction) << exponent);
    for (int i = 0; i < 16; ++i)
      out.codes[(16 * group) + i] = static_cast<Code>(block[4 + (8 * group) + (i % 8)] >> (i / 8 * 4) & 15);
  }
}

bool is_finite_nvfp4(const Byte* /*block*/) { return true; }

// Runs of 32, 16 and 4 bytes, and the scale. A byte is a fraction with 5 ternary digits, or in the last
// run 4.
void tq1_0(const Byte* __restrict block, Out out) {
  std::fill_n(out.scales, 8, half_at(block + 52));
  for (const auto& [width, end] : {std::pair{32, 243}, {16, 243}, {4, 81}}) {
    for (int power = 1; power < end; power *= 3) {
      for (int i = 0; i < width; ++i)
        *out.codes++ = static_cast<Code>((((block[i] * power % 256) * 3) >> 8) - 1);
    }
    block += width;
  }
}

// The K formats have 8 runs of 32 values. `codes_of(run, half)` gives those from 0 or from 16 on.
template <class Make>
void from_runs(Code* codes, const Make& codes_of) {
#pragma GCC unroll 16
  for (std::ptrdiff_t part = 0; part < 16; ++part)
    put(codes_of(part / 2, part % 2 * 16), codes + (16 * part));
}

// Each 32 bytes hold 2 bits for each of four runs.
Bytes two_bits(const Byte* bytes, std::ptrdiff_t run, std::ptrdiff_t half) {
  return bytes_at(bytes + (run / 4 * 32) + half) >> static_cast<Byte>(run % 4 * 2) & 3;
}

// 32 bytes hold 1 bit for each run.
Bytes fifths_in_run(const Byte* bytes, std::ptrdiff_t run, std::ptrdiff_t half) {
  return fifths_of(bytes_at(bytes + half), Bytes{} + static_cast<Byte>(1 << run));
}

Bytes nibbles_at(const Byte* bytes, bool are_high) {
  return are_high ? bytes_at(bytes) >> 4 : bytes_at(bytes) & 15;
}

// Four numbers from the low bytes on, times `unit`.
void put_scaled(std::uint32_t word, float unit, float* numbers) {
  using Words [[gnu::vector_size(16)]] = std::int32_t;
  using Floats [[gnu::vector_size(16)]] = float;
  const Words each = (Words{} + static_cast<std::int32_t>(word)) >> Words{0, 8, 16, 24} & 255;
  const Floats scaled = __builtin_convertvector(each, Floats) * unit;
  std::memcpy(numbers, &scaled, sizeof scaled);
}

// 64 bytes, scale
void tq2_0(const Byte* block, Out out) {
  std::fill_n(out.scales, 8, half_at(block + 64));
  from_runs(out.codes, [=](auto run, auto half) { return two_bits(block, run, half) - 1; });
}

// 16 pairs of 4-bit scale and minimum, 64 bytes, and the scale of each of those two
bool q2_k(const Byte* __restrict block, Out out) {
  const float scale_unit = half_at(block + 80);
  const float least_unit = half_at(block + 82);
  for (int group = 0; group < 16; ++group) {
    out.scales[group] = scale_unit * (block[group] & 15);
    out.offsets[group] = -(least_unit * (block[group] >> 4));
  }
  from_runs(out.codes, [=](auto run, auto half) { return two_bits(block + 16, run, half); });
  return is_exact_sum<6, 4>(block + 80);
}

// 32 bytes of third bits, 64 bytes, 16 scales of 4 + 2 bits, and their scale
void q3_k(const Byte* __restrict block, Out out) {
  const Byte* const scales = block + 96;
  const float unit = half_at(block + 108);
  for (int group = 0; group < 16; ++group) {
    const int low = scales[group % 8] >> (group / 8 * 4) & 15;
    const int high = scales[8 + (group % 4)] >> (group / 4 * 2) & 3;
    out.scales[group] = unit * ((low | high << 4) - 32);
  }
  from_runs(out.codes, [=](auto run, auto half) {
    return two_bits(block + 32, run, half) + (fifths_in_run(block, run, half) >> 2) - 4;
  });
}

// Two scales, 8 pairs of 6-bit scale and minimum in 12 bytes, 32 bytes of fifth bits in q5_K, and 128 bytes
template <bool kFiveBits>
bool q4_or_5_k(const Byte* __restrict block, Out out) {
  // The first four have 6 bits of a word of their own. The others have a nibble, and the 2 bits that are
  // left.
  const auto eight = [](std::uint32_t own, std::uint32_t shared, float unit, float* numbers) {
    put_scaled(own & 0x3f3f3f3f, unit, numbers);
    put_scaled((shared & 0x0f0f0f0f) | (own >> 2 & 0x30303030), unit, numbers + 4);
  };
  eight(word_at(block + 4, 4), word_at(block + 12, 4), half_at(block), out.scales);
  eight(word_at(block + 8, 4), word_at(block + 12, 4) >> 4, -half_at(block + 2), out.offsets);
  from_runs(out.codes, [=](auto run, auto half) {
    const Bytes low = nibbles_at(block + (kFiveBits ? 48 : 16) + (run / 2 * 32) + half, run % 2 != 0);
    return kFiveBits ? low | fifths_in_run(block + 16, run, half) : low;
  });
  return is_exact_sum<kFiveBits ? 11 : 10, 6>(block);
}

// 128 bytes of nibbles, 64 of two more bits, 16 signed scales, and their scale
void q6_k(const Byte* __restrict block, Out out) {
  const float unit = half_at(block + 208);
  for (int group = 0; group < 16; ++group)
    out.scales[group] = unit * static_cast<std::int8_t>(block[192 + group]);
  from_runs(out.codes, [=](auto run, auto half) {
    const Bytes low = nibbles_at(block + (run / 4 * 64) + (run % 2 * 32) + half, run / 2 % 2 != 0);
    return (low | two_bits(block + 128, run, half) << 4) - 32;
  });
}

// A format has offsets if `kUnpack` tells whether adding them is exact.
template <std::int64_t kElements, std::int64_t kBytes, std::int64_t kSize, auto kUnpack,
          bool (*kIsFinite)(const Byte*) = finite_halves<0>, const Levels* kLevels = nullptr>
class Grouped {
 public:
  static constexpr BlockFormat format() noexcept {
    return {kElements, kBytes, Run<decode, void, const Byte*, std::int64_t, float*>::best,
            is_each_finite<kBytes, kIsFinite>, Grouping{kSize, kHasOffsets, kLevels, Unpack::best}};
  }

 private:
  static constexpr std::int64_t kGroups = kElements / kSize;
  static constexpr bool kHasOffsets = std::is_same_v<decltype(kUnpack(nullptr, {})), bool>;

  static bool unpack(const Byte* blocks, std::int64_t count, const Groups& groups) {
    bool is_exact = true;
    Out out{groups.codes, groups.scales, groups.offsets};
#pragma GCC unroll 2
    for (; count > 0; --count, blocks += kBytes) {
      if constexpr (kHasOffsets) {
        is_exact &= kUnpack(blocks, out);
      } else {
        kUnpack(blocks, out);
      }
      out = {out.codes + kElements, out.scales + kGroups, out.offsets + kGroups};
    }
    return is_exact;
  }

  static float level_of(Code code) {
    if constexpr (kLevels == nullptr) {
      return code;
    } else {
      static constexpr auto kWide =
          std::apply([](auto... all) { return std::array{static_cast<float>(all)...}; }, *kLevels);
      return kWide[code];
    }
  }

  using Unpack = Run<unpack, bool, const Byte*, std::int64_t, const Groups&>;

  static void decode(const Byte* blocks, std::int64_t count, float* __restrict values) {
    constexpr std::int64_t kBatch = 1024 / kElements;
    std::array<Code, kBatch * kElements> codes;
    std::array<float, kBatch * kGroups> scales;
    std::array<float, kBatch * kGroups> offsets;
    for (std::int64_t first = 0; first < count; first += kBatch) {
      const std::int64_t length = std::min(count - first, kBatch);
      Unpack::best(blocks + (first * kBytes), length, {codes.data(), scales.data(), offsets.data()});
      for (std::int64_t group = 0; group < length * kGroups; ++group, values += kSize) {
#pragma GCC unroll 1
        for (std::int64_t i = 0; i < kSize; ++i) {
          const float product = scales[group] * level_of(codes[(group * kSize) + i]);
          values[i] = kHasOffsets ? product + offsets[group] : product;
        }
      }
    }
  }
};

}  // namespace

const BlockFormat kQ40 = Grouped<32, 18, 32, q4_0>::format();
const BlockFormat kQ41 = Grouped<32, 20, 32, q4_1, finite_halves<0, 2>>::format();
const BlockFormat kQ50 = Grouped<32, 22, 32, q5_0>::format();
const BlockFormat kQ51 = Grouped<32, 24, 32, q5_1, finite_halves<0, 2>>::format();
const BlockFormat kQ80 = Grouped<32, 34, 32, q8<2>>::format();
const BlockFormat kQ81 = Grouped<32, 36, 32, q8<4>>::format();
const BlockFormat kQ2K = Grouped<256, 84, 16, q2_k, finite_halves<80, 82>>::format();
const BlockFormat kQ3K = Grouped<256, 110, 16, q3_k, finite_halves<108>>::format();
const BlockFormat kQ4K = Grouped<256, 144, 32, q4_or_5_k<false>, finite_halves<0, 2>>::format();
const BlockFormat kQ5K = Grouped<256, 176, 32, q4_or_5_k<true>, finite_halves<0, 2>>::format();
const BlockFormat kQ6K = Grouped<256, 210, 16, q6_k, finite_halves<208>>::format();
const BlockFormat kQ8K = format_of<256, 292, q8_k, is_finite_q8_k>();
const BlockFormat kQ10 = Grouped<128, 18, 32, q1_0>::format();
const BlockFormat kQ20 = Grouped<64, 18, 32, q2_0>::format();
const BlockFormat kTq10 = Grouped<256, 54, 32, tq1_0, finite_halves<52>>::format();
const BlockFormat kTq20 = Grouped<256, 66, 32, tq2_0, finite_halves<64>>::format();
const BlockFormat kIq4Nl = Grouped<32, 18, 32, iq4_nl, finite_halves<0>, &kUnevenLevels>::format();
const BlockFormat kIq4Xs = Grouped<256, 136, 32, iq4_xs, finite_halves<0>, &kUnevenLevels>::format();
const BlockFormat kMxfp4 = Grouped<32, 17, 32, mxfp4, is_finite_mxfp4, &kFloat4Levels>::format();
const BlockFormat kNvfp4 = Grouped<64, 36, 16, nvfp4, is_finite_nvfp4, &kFloat4Levels>::format();

}  // namespace tensorloupe::blocks
