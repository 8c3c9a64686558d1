#pragma once

#include <string>

#include "core/dtype/dtype.h"

namespace tensorloupe {

// A finite number in decimal: "-12.5" is {"-12", "5"}, and "1.25e-07" is {"1", "25", -7}.
struct Decimal {
  std::string whole;
  std::string fraction;
  int exponent = 0;
};

// These give the fewest digits that tell `value` from its neighbours in the format `digits`, but round at
// `precision` places after the point. No fraction ends in 0.
Decimal positional(double value, Digits digits, int precision);
Decimal scientific(double value, Digits digits, int precision);

// The same with exactly `places` digits after the point. Those beyond the fewest are the true ones.
Decimal scientific_padded(double value, Digits digits, int places);

}  // namespace tensorloupe
