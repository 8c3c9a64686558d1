#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "core/dtype/float_format.h"

// The inner loops of a scan. Each call picks the best instruction set that the CPU has.
// A span holds fewer than 2^31 values.
namespace tensorloupe::kernels {

// Over the finite values only. `min` is greater than `max` if there are none.
struct Bounds {
  double min = std::numeric_limits<double>::infinity();
  double max = -std::numeric_limits<double>::infinity();
  std::int64_t zeros = 0;
  std::int64_t nan = 0;
  std::int64_t posinf = 0;
  std::int64_t neginf = 0;
};

// Of (value - origin) over the finite values, in float64.
struct Sums {
  double linear = 0;
  double squares = 0;
};

struct Sweep {
  Bounds bounds;
  Sums sums;  // About an origin of 0.
};

Sweep sweep(std::span<const float> values);
Sweep sweep(std::span<const double> values);
Sums sums_about(std::span<const float> values, double origin);
Sums sums_about(std::span<const double> values, double origin);

// The dtypes that can be swept as they are stored, which spares a pass over the cache.
enum class Stored : std::uint8_t { Float64, Float32, Float16, Bfloat16, E5M2, Int8, Uint8, Int64 };

// `elements` is aligned for its dtype, and has a multiple of kSweepStep of them in at most kSweepBytes. The
// sums of integers are exact, but for the squares of an int64. Absent where this CPU or these values need the
// general way. `has_specials` is a guess that some value is not finite, and changes only the speed.
inline constexpr std::int64_t kSweepStep = 64;
inline constexpr std::int64_t kSweepBytes = 64 << 10;
std::optional<Sweep> sweep_stored(Stored stored, std::span<const std::byte> elements, bool has_specials);

// Whether no float in `parts` is a NaN or an infinity. Each has `width` bytes, and is aligned.
bool is_all_finite(const FloatFormat& format, std::int64_t width, std::span<const std::byte> parts);

// The bits of the greatest without its sign, where the infinities and the NaNs of IEEE's formats lie beyond
// all numbers.
std::uint64_t greatest_magnitude_bits(const FloatFormat& format, std::int64_t width,
                                      std::span<const std::byte> parts);

// The bits of the least and of the greatest of them, where a NaN lies beyond the infinity of its sign.
// `parts` is not empty, and has a sign bit in each.
std::pair<std::uint64_t, std::uint64_t> extreme_bits(std::int64_t width, std::span<const std::byte> parts);

// A sweep of complex64, which is absent unless all are finite. `bounds` are of squared magnitudes, rounded.
struct ComplexSweep {
  Bounds bounds;
  Sums real;
  Sums imaginary;
};
std::optional<ComplexSweep> sweep_complex64(std::span<const std::byte> elements);

// An entry for each column of a matrix, over its finite values. A row counts from where the caller says.
template <class T>
struct Columns {
  explicit Columns(std::size_t width)
      : min(width, HUGE_VALF),
        max(width, -HUGE_VALF),
        min_row(width),
        max_row(width),
        zeros(width),
        linear(width),
        squares(width) {}

  std::vector<T> min;
  std::vector<T> max;
  std::vector<T> min_row;  // The first that has it.
  std::vector<T> max_row;
  std::vector<T> zeros;
  std::vector<double> linear;
  std::vector<double> squares;
};

// Takes whole rows, of which the first has that number. False if a value may not be finite.
bool add_rows(std::span<const float> rows, float first_row, Columns<float>& columns);
bool add_rows(std::span<const double> rows, double first_row, Columns<double>& columns);

// The offset of the first value equal to `wanted`, or the size. Here a NaN equals a NaN.
std::size_t find(std::span<const float> values, float wanted);
std::size_t find(std::span<const double> values, double wanted);

// Both ends are included. A NaN is in none.
template <class T>
struct Interval {
  T low;
  T high;
  bool of_magnitude;
};
std::int64_t count_within(std::span<const float> values, Interval<float> interval);
std::int64_t count_within(std::span<const double> values, Interval<double> interval);

// The offset of the first value that is not within, or the size. It takes no magnitudes.
std::size_t find_outside(std::span<const float> values, Interval<float> interval);
std::size_t find_outside(std::span<const double> values, Interval<double> interval);

// Turns a float's bits into a key, and back. Keys are in the order of the values, with the NaNs at both ends,
// so a plain minimum and maximum lose none.
template <class Key>
constexpr Key flip_negative(Key bits) {
  return bits ^ ((bits >> std::numeric_limits<Key>::digits) & std::numeric_limits<Key>::max());
}

// Widens each pair of keys until it holds the value at its position.
void stretch(std::span<const float> values, std::int32_t* lows, std::int32_t* highs);
void stretch(std::span<const double> values, std::int64_t* lows, std::int64_t* highs);

// The least of the lows, and the greatest of as many highs.
std::pair<std::int32_t, std::int32_t> outermost(std::span<const std::int32_t> lows,
                                                const std::int32_t* highs);
std::pair<std::int64_t, std::int64_t> outermost(std::span<const std::int64_t> lows,
                                                const std::int64_t* highs);

struct Tolerance {
  double rtol = 0;
  double atol = 0;
};

// In float64, where an error is |actual - expected|. A value that is not finite spoils the squares.
struct Differences {
  double errors = 0;
  double error_squares = 0;
  double actual_squares = 0;
  double expected_squares = 0;
  double products = 0;
  double max_abs = 0;
  double max_rel = 0;  // Where the expected value is not 0.
  double worst = 0;    // The greatest error that is beyond the tolerance.
};

// Takes 64 pairs for each word of `marks`, and sets the bits of those that are beyond the tolerance. It need
// not find a `max_rel` under `known_rel`.
Differences differences(const float* actual, const float* expected, std::span<std::uint64_t> marks,
                        Tolerance tolerance, double known_rel);
Differences differences(const double* actual, const double* expected, std::span<std::uint64_t> marks,
                        Tolerance tolerance, double known_rel);

// An error's bound is `floor`, and the greater of two shares: of the expected magnitude, and of the mean one
// in its block of 64. What is not finite, or not above `highest_mask`, counts for no mean and no sum.
struct Leeway {
  double of_own;
  double of_neighbours;
  double floor;
  double highest_mask;
};
struct Excess {
  double share = 0;  // The greatest error, over its bound. Infinite for a NaN.
  double error_squares = 0;
  double expected_squares = 0;
};

// Fills in `bounds`, one for each pair. `allowance` is null, or has what to add to each.
Excess excess(const double* actual, const double* expected, const double* allowance, const Leeway& leeway,
              std::span<double> bounds);

// The greatest plain::steps_apart of any pair. All values are finite.
std::uint64_t most_steps_apart(std::span<const float> actual, std::span<const float> expected,
                               float smallest_normal);
std::uint64_t most_steps_apart(std::span<const double> actual, std::span<const double> expected,
                               double smallest_normal);

// In float64, on `out.size()` pairs.
enum class Arithmetic : std::uint8_t { Add, Subtract, Multiply, Divide };
void combine(Arithmetic operation, const float* left, const float* right, std::span<double> out);
void combine(Arithmetic operation, const double* left, const double* right, std::span<double> out);
void widen_float32(const float* in, std::span<double> out);

// These decode `out.size()` packed elements exactly. `in` is aligned for its dtype.
void widen_bool(const std::byte* in, std::span<float> out);
void widen_int8(const std::byte* in, std::span<float> out);
void widen_uint8(const std::byte* in, std::span<float> out);
void widen_int16(const std::byte* in, std::span<float> out);
void widen_uint16(const std::byte* in, std::span<float> out);
void widen_float16(const std::byte* in, std::span<float> out);
void widen_bfloat16(const std::byte* in, std::span<float> out);
void widen_e4m3fn(const std::byte* in, std::span<float> out);
void widen_e5m2(const std::byte* in, std::span<float> out);
bool converts_float16();  // Otherwise those two are slower than a table.
void widen_int32(const std::byte* in, std::span<double> out);
void widen_uint32(const std::byte* in, std::span<double> out);

}  // namespace tensorloupe::kernels
