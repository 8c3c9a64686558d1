#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

namespace tensorloupe {

// A floating-point format: a sign, then the exponent, then the fraction.
struct FloatFormat {
  enum class Specials : std::uint8_t {
    Ieee,               // The highest exponent means infinity or NaN.
    NanAtAllOnes,       // No infinity: "fn".
    NanAtNegativeZero,  // No infinity and one zero: "fnuz".
    None,
  };

  int exponent_bits;
  int fraction_bits;
  int bias;
  Specials specials;

  std::uint64_t sign_bit() const { return std::uint64_t{1} << (exponent_bits + fraction_bits); }

  // The bits of the largest finite value.
  std::uint64_t largest_finite() const {
    if (specials == Specials::Ieee) return sign_bit() - (std::uint64_t{1} << fraction_bits) - 1;
    return sign_bit() - (specials == Specials::NanAtAllOnes ? 2 : 1);
  }

  // Of the smallest normal value.
  int lowest_exponent() const { return (fraction_bits == 0 ? 0 : 1) - bias; }

  // For a format of up to 32 bits.
  double value_of(unsigned bits) const {
    constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
    const unsigned magnitude = bits & (sign_bit() - 1);
    const unsigned one = 1U << fraction_bits;
    const unsigned fraction = magnitude & (one - 1);
    const auto exponent = static_cast<int>(magnitude >> fraction_bits);
    const double sign = (bits & sign_bit()) != 0 ? -1 : 1;

    if (specials == Specials::Ieee && exponent == (1 << exponent_bits) - 1)
      return std::copysign(fraction == 0 ? HUGE_VAL : kNan, sign);
    if (specials == Specials::NanAtAllOnes && magnitude == sign_bit() - 1) return std::copysign(kNan, sign);
    if (specials == Specials::NanAtNegativeZero && bits == sign_bit()) return kNan;
    // A format without a fraction has no subnormals, and so no zero.
    if (exponent == 0 && fraction_bits != 0) return sign * std::ldexp(fraction, 1 - bias - fraction_bits);
    return sign * std::ldexp(one + fraction, exponent - bias - fraction_bits);
  }
};

inline constexpr FloatFormat kFloat64{11, 52, 1023, FloatFormat::Specials::Ieee};
inline constexpr FloatFormat kFloat32{8, 23, 127, FloatFormat::Specials::Ieee};
inline constexpr FloatFormat kBfloat16{8, 7, 127, FloatFormat::Specials::Ieee};
inline constexpr FloatFormat kFloat16{5, 10, 15, FloatFormat::Specials::Ieee};
inline constexpr FloatFormat kE2M1{2, 1, 1, FloatFormat::Specials::None};
inline constexpr FloatFormat kE4M3Fn{4, 3, 7, FloatFormat::Specials::NanAtAllOnes};
inline constexpr FloatFormat kE4M3Fnuz{4, 3, 8, FloatFormat::Specials::NanAtNegativeZero};
inline constexpr FloatFormat kE4M3B11Fnuz{4, 3, 11, FloatFormat::Specials::NanAtNegativeZero};
inline constexpr FloatFormat kE5M2{5, 2, 15, FloatFormat::Specials::Ieee};
inline constexpr FloatFormat kE5M2Fnuz{5, 2, 16, FloatFormat::Specials::NanAtNegativeZero};
inline constexpr FloatFormat kE8M0{8, 0, 127,
                                   FloatFormat::Specials::NanAtAllOnes};  // Its sign would be bit 8.

}  // namespace tensorloupe
