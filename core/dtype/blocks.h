#pragma once

#include <cstddef>
#include <cstdint>

namespace tensorloupe {

// One of ggml's quantised formats: `elements` values in `bytes` bytes, with the scales that they share.
struct BlockFormat {
  std::int64_t elements;
  std::int64_t bytes;

  // Takes `count` little-endian blocks at any alignment.
  void (*decode)(const std::uint8_t* blocks, std::int64_t count, float* values);
};

namespace blocks {
extern const BlockFormat kQ40, kQ41, kQ50, kQ51, kQ80, kQ2K, kQ3K, kQ4K, kQ5K, kQ6K, kIq4Nl, kMxfp4;
extern const BlockFormat kQ10, kQ20, kQ81, kQ8K, kIq4Xs, kNvfp4, kTq10, kTq20;
extern const BlockFormat kIq1S, kIq1M, kIq2Xxs, kIq2Xs, kIq2S, kIq3Xxs, kIq3S;
}  // namespace blocks

}  // namespace tensorloupe
