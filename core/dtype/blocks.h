#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace tensorloupe {

// What each code of 4 bits stands for.
using Levels = std::array<std::int8_t, 16>;

// In most formats a value is scale * level + offset, where a group of values shares the scale and the offset.
// Each points to an array: of a code for each value, and of a number for each group.
struct Groups {
  std::int8_t* codes;
  float* scales;
  float* offsets;
};

struct Grouping {
  std::int64_t size = 0;           // Of a group: 16 or 32.
  bool has_offsets = false;        // Then a code is from 0 to 31.
  const Levels* levels = nullptr;  // Null where a code is its own level.

  // False if adding an offset may have to round, in float32.
  bool (*unpack)(const std::uint8_t* blocks, std::int64_t count, const Groups& groups) = nullptr;
};

// One of ggml's quantised formats: `elements` values in `bytes` bytes, with the scales that they share.
struct BlockFormat {
  std::int64_t elements;
  std::int64_t bytes;

  // Takes `count` little-endian blocks at any alignment.
  void (*decode)(const std::uint8_t* blocks, std::int64_t count, float* values);

  // True only if no value is a NaN or an infinity. It looks at the scales alone.
  bool (*is_finite)(const std::uint8_t* blocks, std::int64_t count);

  std::optional<Grouping> grouping;
};

namespace blocks {
extern const BlockFormat kQ40, kQ41, kQ50, kQ51, kQ80, kQ2K, kQ3K, kQ4K, kQ5K, kQ6K, kIq4Nl, kMxfp4;
extern const BlockFormat kQ10, kQ20, kQ81, kQ8K, kIq4Xs, kNvfp4, kTq10, kTq20;
extern const BlockFormat kIq1S, kIq1M, kIq2Xxs, kIq2Xs, kIq2S, kIq3Xxs, kIq3S;
}  // namespace blocks

}  // namespace tensorloupe
