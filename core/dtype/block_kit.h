#pragma once

#include "core/dtype/blocks.h"
#include "core/dtype/half.h"

// What the decoders of blocks share.
namespace tensorloupe::blocks {

using Byte = std::uint8_t;

inline std::uint32_t word_at(const Byte* bytes, int size) {
  std::uint32_t word = 0;
  for (int i = size; i-- > 0;) word = word << 8 | bytes[i];
  return word;
}

inline float half_at(const Byte* bytes) { return float16_to_float(bytes[0] | bytes[1] << 8); }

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

}  // namespace tensorloupe::blocks
