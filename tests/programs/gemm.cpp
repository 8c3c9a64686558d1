// A 6x16 AVX2 micro-kernel, whose twelve accumulators stay in registers at -O2.
#include <immintrin.h>

#include <cstdint>

#include "oracle.h"

constexpr long kRows = 6;
constexpr long kColumns = 16;
constexpr long kDepth = 5;

// It calls nothing, and so leaves every register as it is.
#define stop_here(label) asm volatile("nop")

#define UPDATE(row, low, high)              \
  left = _mm256_broadcast_ss(a + (row));    \
  (low) = _mm256_fmadd_ps(left, b0, (low)); \
  (high) = _mm256_fmadd_ps(left, b1, (high))
#define STORE(row, low, high)                    \
  _mm256_storeu_ps(c + ((row) * kColumns), low); \
  _mm256_storeu_ps(c + ((row) * kColumns) + 8, high)

[[gnu::noinline]] void with_variables(long depth, const float* a, const float* b, float* c) {
  __m256 c00 = _mm256_setzero_ps(), c01 = c00, c10 = c00, c11 = c00, c20 = c00, c21 = c00;
  __m256 c30 = c00, c31 = c00, c40 = c00, c41 = c00, c50 = c00, c51 = c00;
  stop_here("zeros");
  for (long k = 0; k < depth; ++k, a += kRows, b += kColumns) {
    const __m256 b0 = _mm256_loadu_ps(b);
    const __m256 b1 = _mm256_loadu_ps(b + 8);
    __m256 left;
    UPDATE(0, c00, c01);
    UPDATE(1, c10, c11);
    UPDATE(2, c20, c21);
    UPDATE(3, c30, c31);
    UPDATE(4, c40, c41);
    UPDATE(5, c50, c51);
    stop_here("variables");
  }
  STORE(0, c00, c01);
  STORE(1, c10, c11);
  STORE(2, c20, c21);
  STORE(3, c30, c31);
  STORE(4, c40, c41);
  STORE(5, c50, c51);
}

[[gnu::noinline]] void with_array(long depth, const float* a, const float* b, float* c) {
  __m256 acc[kRows][2] = {};
  for (long k = 0; k < depth; ++k, a += kRows, b += kColumns) {
    const __m256 b0 = _mm256_loadu_ps(b);
    const __m256 b1 = _mm256_loadu_ps(b + 8);
    __m256 left;
#pragma GCC unroll 6
    for (long row = 0; row < kRows; ++row) {
      UPDATE(row, acc[row][0], acc[row][1]);
    }
    stop_here("array");
  }
#pragma GCC unroll 6
  for (long row = 0; row < kRows; ++row) {
    STORE(row, acc[row][0], acc[row][1]);
  }
}

__m256i last_packed;
alignas(32) const std::int16_t kShorts[16] = {1, -2, 3, -4, 5, -6, 7, -8, 9, -10, 11, -12, 13, -14, 15, -16};

[[gnu::noinline]] void with_integers(__m256i packed, const __m128i* halves,
                                     const std::vector<__m256i>& several) {
  using Longs = std::int64_t __attribute__((vector_size(32)));
  static const Longs longs = {5, -6, 7, -8};
  static const long long plain[4] = {1, 2, 3, 4};
  keep(longs, plain);
  stop_here("integers");
  last_packed = packed;
  keep(*halves, several);
}

int main(int count, char** /*words*/) {
  const std::vector<float> a = samples(kDepth * kRows);
  const std::vector<float> b = samples(kDepth * kColumns, 7);
  expect_items("a", "float32", {kDepth, kRows}, a.data());
  expect_items("b", "float32", {kDepth, kColumns}, b.data());
  std::vector<float> c(kRows * kColumns);
  with_variables(kDepth * count, a.data(), b.data(), c.data());
  with_array(kDepth * count, a.data(), b.data(), c.data());
  keep(c);
  const std::vector<__m256i> several(count + 1, _mm256_load_si256(reinterpret_cast<const __m256i*>(kShorts)));
  with_integers(several[count], reinterpret_cast<const __m128i*>(several.data()), several);
}
