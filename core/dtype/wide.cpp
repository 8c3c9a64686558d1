#include "core/dtype/wide.h"

#include <bit>
#include <numbers>

namespace tensorloupe {

// Adding a number whose last bit has the wanted weight drops the bits below that.
Wide Wide::rounded() const {
  const bool is_below_high = low_ != 0 && std::signbit(low_) != std::signbit(high_);
  const std::uint64_t bits = std::bit_cast<std::uint64_t>(high_) - (is_below_high ? 1 : 0);
  const auto binade = std::bit_cast<double>(bits & std::uint64_t{0x7ff} << 52);
  const double shifter = binade * 0x1.8p-11;
  return {high_, (low_ + shifter) - shifter, scale_};
}

// One step of Newton's method.
Wide sqrt(const Wide& value) {
  Wide even = value;
  if (even.scale_ % 2 != 0) even.shift(0x1p512, -1);
  const double root = std::sqrt(even.high_);
  return {root, (std::fma(-root, root, even.high_) + even.low_) / (2 * root), even.scale_ / 2};
}

// By the series of atanh, which gains five bits a term between the roots of 1/2 and 2.
Wide log(const Wide& value) {
  const auto exponent = static_cast<int>(std::lround(std::log2(value.high_)));
  const Wide near_one = Wide(value.high_, value.low_, 0) * std::ldexp(1.0, -exponent);
  const Wide ratio = (near_one - 1) / (near_one + 1);
  Wide sum;
  for (int odd = 41; odd > 0; odd -= 2) sum = (sum * ratio * ratio) + (Wide(2) / odd);
  const Wide log_of_two(std::numbers::ln2, 0x1.abc9e3b39803fp-56, 0);
  return (sum * ratio) + (log_of_two * (exponent + (512 * value.scale_)));
}

}  // namespace tensorloupe
