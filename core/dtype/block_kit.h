#pragma once

#include <array>
#include <mutex>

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

// A table is quicker than the branches for a subnormal: many scales are one. `Run` fills it, since a test for
// that at each block would slow the loops.
inline std::array<float, 1 << 16> all_halves;

inline void fill_halves() {
  static std::once_flag once;
  std::call_once(once, [] {
    for (std::size_t bits = 0; bits < all_halves.size(); ++bits) all_halves[bits] = float16_to_float(bits);
  });
}

inline float half_at(const Byte* bytes) { return all_halves[bytes[0] | bytes[1] << 8]; }

// Where a block has its scales as float16. Those are too small for any product to overflow.
template <int... kOffsets>
bool finite_halves(const Byte* block) {
  return (((block[kOffsets + 1] & 0x7c) != 0x7c) && ...);
}

// The compiler vectorises `kWork` by itself. A product that is added to is exact, so fusing changes no bit.
template <auto kWork, class Result, class... Arguments>
struct Run {
#ifdef __x86_64__
  [[gnu::target("avx2,fma"), gnu::flatten]] static Result wide(Arguments... arguments) {
    return kWork(arguments...);
  }
#endif
  static Result best(Arguments... arguments) {
    fill_halves();
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return wide(arguments...);
#endif
    return kWork(arguments...);
  }
};

template <std::int64_t kElements, std::int64_t kBytes, void (*kDecode)(const Byte*, float*)>
void decode_each(const Byte* blocks, std::int64_t count, float* values) {
  for (std::int64_t i = 0; i < count; ++i) kDecode(blocks + (i * kBytes), values + (i * kElements));
}

template <std::int64_t kBytes, bool (*kIsFinite)(const Byte*)>
bool is_each_finite(const Byte* blocks, std::int64_t count) {
#pragma GCC unroll 8
  for (; count > 0; --count, blocks += kBytes) {
    if (!kIsFinite(blocks)) return false;
  }
  return true;
}

template <std::int64_t kElements, std::int64_t kBytes, void (*kDecode)(const Byte*, float*),
          bool (*kIsFinite)(const Byte*) = finite_halves<0>>
constexpr BlockFormat format_of() noexcept {
  return {kElements, kBytes,
          Run<decode_each<kElements, kBytes, kDecode>, void, const Byte*, std::int64_t, float*>::best,
          is_each_finite<kBytes, kIsFinite>};
}

}  // namespace tensorloupe::blocks
