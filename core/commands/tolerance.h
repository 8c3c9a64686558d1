#pragma once

#include "core/commands/arguments.h"
#include "core/scan/compare.h"

namespace tensorloupe {

// --rtol and --atol. One that is not given follows the dtypes.
struct ToleranceOptions {
  static constexpr Option kRtol{"rtol", "X", "relative tolerance; the default follows the dtypes"};
  static constexpr Option kAtol{"atol", "X", "absolute tolerance; the default follows the dtypes"};

  explicit ToleranceOptions(const Arguments& arguments)
      : rtol(arguments.amount(kRtol.name)), atol(arguments.amount(kAtol.name)) {}

  Tolerance between(const Dtype& actual, const Dtype& expected) const {
    const Tolerance usual = default_tolerance(actual, expected);
    return {rtol.value_or(usual.rtol), atol.value_or(usual.atol)};
  }

  std::optional<double> rtol;
  std::optional<double> atol;
};

}  // namespace tensorloupe
