#pragma once

#include <array>
#include <cstdint>
#include <span>

// The inner loops of expressions. A result never depends on the place of its value in a span.
namespace tensorloupe::kernels {

// In place. `Exp` and `Log` differ from the C library's by at most a unit in the last place.
enum class Function : std::uint8_t { Sqrt, Exp, Log };
void map(Function function, std::span<double> values);

// Of a line, in place.
void softmax(std::span<double> line);

// `parts` has a real and an imaginary one for each.
void magnitudes(const double* parts, std::span<double> out);

// Value i of a line goes to sum i % kPartialSums, where the first has the place `first`.
inline constexpr std::size_t kPartialSums = 32;
using PartialSums = std::array<double, kPartialSums>;
void add_to_sums(std::span<const double> values, std::int64_t first, bool of_squares, PartialSums& sums);

// Each value that beats its own best takes the place of that, with `position`. The first NaN beats all.
void keep_best(std::span<const double> values, bool is_max, std::int64_t position, double* bests,
               std::int64_t* positions);

// To the nearest, and to even on a tie. The first needs `converts_float16`.
void narrow_to_float16(std::span<const float> values, std::uint16_t* bits);
void narrow_to_bfloat16(std::span<const float> values, std::uint16_t* bits);

// To the neighbour with an odd last bit, unless it is exact. Those round on to float16 as the doubles would.
void narrow_to_odd(std::span<const double> values, float* floats);

// sums += left @ right, each in C order. Only the rows of `sums` may lie apart.
struct Product {
  const double* left;
  const double* right;
  double* sums;
  std::int64_t rows;
  std::int64_t depth;
  std::int64_t columns;
  std::int64_t sums_stride;
};
inline constexpr std::int64_t kMostProductDepth = 128;
void add_product(const Product& product);

}  // namespace tensorloupe::kernels
