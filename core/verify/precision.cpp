#include "core/verify/precision.h"

#include <algorithm>

namespace tensorloupe::verify {
namespace {

// Hardware flushes the subnormals of the wide formats.
double least_step(const FloatFormat& format) {
  return std::ldexp(1, format.lowest_exponent() - (format.exponent_bits < 8 ? format.fraction_bits : 0));
}

}  // namespace

double unit_roundoff(const Dtype& dtype) {
  return dtype.format == nullptr ? 0 : std::ldexp(1, -1 - dtype.format->fraction_bits);
}

const Dtype* coarser(const Dtype* one, const Dtype* other) {
  return unit_roundoff(*other) > unit_roundoff(*one) ? other : one;
}

Rule rule_of(const Precision& precision, const Limits& limits) {
  constexpr double kStoredRoundings = 4;
  constexpr double kFunctionRoundings = 16;  // A GPU's pow or lgamma has as many.
  constexpr double kLeastNudge = 0x1p-44;
  const auto terms = static_cast<double>(precision.terms);
  const double stored = unit_roundoff(*precision.stored);
  const double step = stored == 0 ? 0 : least_step(*precision.stored->format);

  // Equal terms round the same way each time, so a short sum's error grows with its length. No kernel adds a
  // long one in a single chain.
  const double summing =
      (kFunctionRoundings + std::min(terms / 2, 16 * std::sqrt(terms))) * std::min(stored, 0x1p-24);
  Rule rule{.of_own = 2 * stored, .floor = step};
  if (precision.terms != 0) {
    rule.of_own =
        (kStoredRoundings / (precision.rounds_once ? 2 : 1) * stored) + summing + precision.rounding;
    rule.of_neighbours = precision.terms == 1 ? summing + precision.rounding : rule.of_own;
    rule.of_typical = precision.terms == 1 ? 0 : std::min(summing, limits.rtol.value_or(summing));
    rule.floor *= kStoredRoundings;
  }
  const double own = std::min(rule.of_own, limits.rtol.value_or(rule.of_own));
  rule.relative_nudge = precision.terms == 0 || stored == 0 ? kLeastNudge : own / 2;
  rule.absolute_nudge = precision.terms == 0 || stored == 0 ? 0x1p-200 : step;
  if (limits.rtol) {
    rule.of_own = *limits.rtol;
    rule.of_neighbours = precision.terms > 1 ? *limits.rtol : std::min(rule.of_neighbours, *limits.rtol);
  }
  rule.floor = limits.atol.value_or(rule.floor);
  return rule;
}

}  // namespace tensorloupe::verify
