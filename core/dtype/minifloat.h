#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

namespace tensorloupe {

// A floating-point format of up to 8 bits: a sign, then the exponent, then the fraction.
struct Minifloat {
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

  double value_of(unsigned bits) const {
    constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
    const unsigned sign_bit = 1U << (exponent_bits + fraction_bits);
    const unsigned magnitude = bits & (sign_bit - 1);
    const unsigned one = 1U << fraction_bits;
    const unsigned fraction = magnitude & (one - 1);
    const auto exponent = static_cast<int>(magnitude >> fraction_bits);
    const double sign = (bits & sign_bit) != 0 ? -1 : 1;

    if (specials == Specials::Ieee && exponent == (1 << exponent_bits) - 1)
      return std::copysign(fraction == 0 ? HUGE_VAL : kNan, sign);
    if (specials == Specials::NanAtAllOnes && magnitude == sign_bit - 1) return std::copysign(kNan, sign);
    if (specials == Specials::NanAtNegativeZero && bits == sign_bit) return kNan;
    // A format without a fraction has no subnormals, and so no zero.
    if (exponent == 0 && fraction_bits != 0) return sign * std::ldexp(fraction, 1 - bias - fraction_bits);
    return sign * std::ldexp(one + fraction, exponent - bias - fraction_bits);
  }
};

inline constexpr Minifloat kE2M1{2, 1, 1, Minifloat::Specials::None};
inline constexpr Minifloat kE4M3Fn{4, 3, 7, Minifloat::Specials::NanAtAllOnes};
inline constexpr Minifloat kE4M3Fnuz{4, 3, 8, Minifloat::Specials::NanAtNegativeZero};
inline constexpr Minifloat kE4M3B11Fnuz{4, 3, 11, Minifloat::Specials::NanAtNegativeZero};
inline constexpr Minifloat kE5M2{5, 2, 15, Minifloat::Specials::Ieee};
inline constexpr Minifloat kE5M2Fnuz{5, 2, 16, Minifloat::Specials::NanAtNegativeZero};
inline constexpr Minifloat kE8M0{8, 0, 127, Minifloat::Specials::NanAtAllOnes};  // Its sign would be bit 8.

}  // namespace tensorloupe
