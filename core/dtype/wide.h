#pragma once

#include <algorithm>
#include <cmath>
#include <compare>
#include <concepts>
#include <cstdint>

namespace tensorloupe {

__extension__ using Int128 = __int128;

// A compensated float64 that neither overflows nor underflows: (high + low) * 2^(512 * scale), where `low` is
// what rounding took from `high`. It holds any 64-bit integer, and the product of any two float64, exactly.
// Unlike a long double, it does so on every CPU.
class Wide {
 public:
  Wide() = default;
  Wide(double value) : Wide(value, 0, 0) {}
  Wide(Int128 value)
      : Wide((Wide(static_cast<std::int64_t>(value >> 64)) * 0x1p64) + static_cast<std::uint64_t>(value)) {}
  Wide(std::integral auto value)
      : Wide(static_cast<double>((value + std::int64_t{0}) >> 32) * 0x1p32, static_cast<std::uint32_t>(value),
             0) {}

  explicit operator double() const { return scale_ == 0 ? high_ : std::ldexp(high_, 512 * scale_); }

  // To the 64 bits of an integer. Magnitudes that agree in those count as equal, as do 1 and |1 + 1e-16j|.
  Wide rounded() const;

  // Knuth's two-sum finds the rounding error.
  friend Wide operator+(Wide left, Wide right) {
    const int scale = align(left, right);
    const double sum = left.high_ + right.high_;
    const double taken = sum - left.high_;
    return {sum, (left.high_ - (sum - taken)) + (right.high_ - taken) + (left.low_ + right.low_), scale};
  }
  friend Wide operator*(const Wide& left, const Wide& right) {
    const double product = left.high_ * right.high_;
    const double rest = (left.high_ * right.low_) + (left.low_ * right.high_);
    return {product, std::fma(left.high_, right.high_, -product) + rest, left.scale_ + right.scale_};
  }
  friend Wide operator/(const Wide& left, const Wide& right) {
    const double quotient = left.high_ / right.high_;
    const double rest = std::fma(-quotient, right.high_, left.high_) + left.low_ - (quotient * right.low_);
    return {quotient, rest / right.high_, left.scale_ - right.scale_};
  }
  Wide operator-() const { return {-high_, -low_, scale_}; }
  friend Wide operator-(const Wide& left, const Wide& right) { return left + -right; }
  Wide& operator+=(const Wide& other) { return *this = *this + other; }

  friend std::partial_ordering operator<=>(Wide left, Wide right) {
    align(left, right);
    return left.high_ == right.high_ ? left.low_ <=> right.low_ : left.high_ <=> right.high_;
  }
  friend bool operator==(const Wide& left, const Wide& right) { return std::is_eq(left <=> right); }

  friend Wide abs(const Wide& value) { return value.high_ < 0 ? -value : value; }

  // Of finite values. The second takes no 0.
  friend Wide sqrt(const Wide& value);
  friend Wide log(const Wide& value);

 private:
  // `high_` is kept within 2^-256 to 2^256, where a product and its error are in range. A zero, an infinity
  // and a NaN have the scale 0.
  Wide(double high, double low, int scale) : high_(high + low), low_(low - (high_ - high)), scale_(scale) {
    const bool is_in_range = std::abs(high_) >= 0x1p-256 && std::abs(high_) < 0x1p256;
    if (!is_in_range) rescale(high);
  }

  void rescale(double unadjusted_high) {
    if (high_ == 0 || !std::isfinite(high_)) {
      high_ = high_ == 0 && unadjusted_high != 0 ? 0 : unadjusted_high;
      low_ = scale_ = 0;
      return;
    }
    while (std::abs(high_) >= 0x1p256) shift(0x1p-512, 1);
    while (std::abs(high_) < 0x1p-256) shift(0x1p512, -1);
  }

  void shift(double factor, int steps) {
    high_ *= factor;
    low_ *= factor;
    scale_ += steps;
  }

  // Gives both the scale of the larger, and returns it.
  static int align(Wide& left, Wide& right) {
    if (left.scale_ == right.scale_ || right.high_ == 0) return left.scale_;
    if (left.high_ == 0) return right.scale_;
    Wide& lower = left.scale_ < right.scale_ ? left : right;
    const int steps = std::abs(left.scale_ - right.scale_);
    lower.shift(steps == 1 || std::isinf(lower.high_) ? 0x1p-512 : 0, steps);
    return lower.scale_;
  }

  double high_ = 0;
  double low_ = 0;
  int scale_ = 0;
};

}  // namespace tensorloupe
