#include <fmt/core.h>

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "core/format/number.h"
#include "core/hunt/judge/meaning.h"
#include "core/hunt/report/wording.h"

namespace tensorloupe::hunt {
namespace {

std::string overflow_of(const Dtype& dtype) {
  if (dtype.format == nullptr) return fmt::format("overflows {}", dtype.name);
  const FloatFormat& format = *dtype.format;
  const double largest = format.exponent_bits > 8 ? DBL_MAX : format.value_of(format.largest_finite());
  return fmt::format("overflows {}, whose largest value is {}", dtype.name, brief(largest, 4));
}

// These are empty if the operands explain nothing.
std::string outside_domain(const std::string& meaning, double x) {
  if (is_among(" log log2 log10 sqrt rsqrt ", meaning) && x < 0) return meaning + " of a negative number";
  if (is_among(" log log2 log10 rsqrt reciprocal digamma lgamma ", meaning) && x == 0)
    return meaning + " of zero";
  if (meaning == "log1p" && x <= -1)
    return x == -1 ? "log1p of -1, which is the log of zero" : "log1p of a number below -1";
  if (is_among(" acos asin atanh erfinv ", meaning) && std::abs(x) > 1)
    return meaning + " of a number outside [-1, 1]";
  if (is_among(" atanh erfinv ", meaning) && std::abs(x) == 1) return meaning + " of 1 or -1";
  if (is_among(" logit ndtri ", meaning) && (x <= 0 || x >= 1))
    return meaning + " of a number outside (0, 1)";
  if (meaning == "acosh" && x < 1) return "acosh of a number below 1";
  if (is_among(" sin cos tan ", meaning) && std::isinf(x)) return meaning + " of an infinity";
  return "";
}

std::string bad_quotient(double dividend, double divisor) {
  if (divisor == 0) return dividend == 0 ? "0 divided by 0" : "division by zero";
  return std::isinf(dividend) && std::isinf(divisor) ? "an infinity divided by an infinity" : "";
}

std::string from_operands(const Evidence& evidence) {
  const auto& [meaning, dtype, result, x, inputs] = evidence;
  const bool is_nan = std::isnan(result);
  if (meaning == "pow") {
    if (is_nan && x[0] < 0) return "a negative number to a fractional power";
    return !is_nan && x[0] == 0 ? "zero to a negative power" : "";
  }
  if (x.size() == 2 && is_among(" div floordivide ", meaning)) return bad_quotient(x[0], x[1]);
  if (x.size() == 3 && meaning == "addcdiv") return bad_quotient(x[1], x[2]);
  if (x.size() == 2 && is_among(" fmod mod remainder ", meaning) && x[1] == 0)
    return "remainder of a division by zero";
  if (x.size() == 2 && meaning == "xlogy") return outside_domain("log", x[1]);
  const auto infinities = std::ranges::count_if(x, [](double value) { return std::isinf(value); });
  if (is_nan && infinities != 0 && std::ranges::count(x, 0.0) != 0 && is_among(" mul addcmul fma ", meaning))
    return "0 times an infinity";
  if (is_nan && infinities == 2 && is_among(" add sub fma ", meaning)) return "an infinity minus an infinity";
  // The divisor is no tensor.
  if (x.size() == 1 && meaning == "div")
    return is_nan ? "0 divided by 0" : "division by zero, or by a number too near it";
  return outside_domain(meaning, x[0]);
}

}  // namespace

std::string likely_cause(const Evidence& evidence) {
  const auto& [meaning, dtype, result, operands, inputs] = evidence;
  if (std::string cause = operands.empty() ? "" : from_operands(evidence); !cause.empty()) return cause;
  const auto any_input = [&](auto test) { return std::ranges::any_of(evidence.inputs, test); };
  const bool has_posinf = any_input([](const Tally& input) { return input.posinf != 0; });
  const bool has_neginf = any_input([](const Tally& input) { return input.neginf != 0; });
  const bool is_nan = std::isnan(result);

  if (is_nan && meaning.find("softmax") != std::string::npos && has_posinf != has_neginf)
    return has_neginf ? "softmax of a row that is all -inf: everything in it is masked"
                      : "softmax of a row that has +inf";
  if (has_posinf || has_neginf) {
    return is_nan ? "an input has an infinity, and both inf - inf and 0 * inf are NaN"
                  : "it has computed with an infinity that an input has";
  }
  if (is_nan && is_among(" std var stdmean varmean ", meaning) && !inputs.empty() &&
      inputs.front().l2() < 1e18)
    return "too few elements for a variance: it divides by their count, less the correction";
  if (is_nan && !inputs.empty() && inputs.front().count == 0)
    return "its input is empty, so it divides 0 by 0";
  if (is_nan && meaning.starts_with("nllloss"))
    return "a mean over no targets: all are ignored, or have weight 0";
  if (is_nan && meaning.find("norm") != std::string::npos)
    return "its inputs are finite: either a variance or an epsilon is not positive, or a sum of squares "
           "overflows";
  if (is_nan)
    return fmt::format("its inputs are finite: inside it, a value overflows {} or leaves a function's domain",
                       dtype->name);
  return overflow_of(*dtype);
}

}  // namespace tensorloupe::hunt
