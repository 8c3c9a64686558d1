// The look of shortfin's log_tensor_stats.
#include <fmt/core.h>

#include <cmath>

#include "core/base/text.h"
#include "core/format/number.h"
#include "core/format/numpy_style.h"
#include "core/format/resolved_tensor.h"
#include "core/libraries/shortfin/library.h"
#include "core/scan/statistics/statistics.h"

namespace tensorloupe {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

std::string shortest(double value) { return std::isnan(value) ? "nan" : fmt::format("{}", value); }

// As an f-string shows a NumPy scalar: a float of any width as the Python float that it equals.
std::string python_text(const Scalar& value) {
  if (const auto* real = std::get_if<double>(&value)) {
    const std::string text = shortest(*real);
    return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
  }
  const auto* complex = std::get_if<Complex>(&value);
  if (complex == nullptr) return brief(value, 0);
  std::string imaginary = shortest(complex->imag()) + "j";
  if (complex->real() == 0 && !std::signbit(complex->real())) return imaginary;
  return "(" + shortest(complex->real()) + (imaginary.starts_with('-') ? "" : "+") + imaginary + ")";
}

// NumPy's mean of floats has their dtype.
double rounded(double value, Digits digits) {
  if (digits == Digits::Single) return static_cast<float>(value);
  if (digits != Digits::Half || value == 0) return value;
  const int last_place = std::max(std::ilogb(value), -14) - 10;
  return std::ldexp(std::nearbyint(std::ldexp(value, -last_place)), last_place);
}

Scalar mean_of(const Tally& tally, const Dtype& dtype) {
  const std::optional<Scalar> mean = tally.mean(dtype);
  if (!mean || tally.posinf != 0 || tally.neginf != 0) {
    if (dtype.kind == NumberKind::Complex || (tally.posinf != 0 && tally.neginf != 0)) return std::nan("");
    return tally.posinf != 0 ? kInfinity : -kInfinity;
  }
  if (const auto* complex = std::get_if<Complex>(&*mean))
    return Complex(rounded(complex->real(), dtype.digits), rounded(complex->imag(), dtype.digits));
  return rounded(to_double(*mean), dtype.digits);
}

// The infinities are two more values, and the smallest wins a tie.
Scalar mode_of(const Statistics& statistics, std::int64_t below, std::int64_t above) {
  const Mode finite = statistics.mode.value_or(Mode{kInfinity, 0});
  if (below != 0 && below >= std::max(finite.count, above)) return -kInfinity;
  return above > finite.count ? kInfinity : finite.value;
}

std::string array_text(const Dtype& dtype, const std::vector<Scalar>& values) {
  return numpy_text({&dtype, {{std::ssize(values), false}}, values}, {.precision = 8, .has_commas = false});
}

std::string measures(const Statistics& statistics, const Dtype& dtype) {
  const Tally& tally = statistics.tally;
  const bool is_complex = dtype.kind == NumberKind::Complex;
  const std::int64_t below = is_complex ? 0 : tally.neginf;
  const std::int64_t above = tally.posinf + tally.neginf - below;
  const Scalar min = below != 0 ? -kInfinity : tally.min.value_or(Element{kInfinity}).value;
  const Scalar max = above != 0 ? kInfinity : tally.max.value_or(Element{-kInfinity}).value;
  return fmt::format(
      "  Min (excluding NaN): {1}{0}\n  Max (excluding NaN): {2}{0}\n  Mean (excluding NaN): {3}\n"
      "  Mode (excluding NaN): {4}\n  First 10 elements: {5}  Last  10 elements: {6}\n",
      is_complex ? " (by magnitude)" : "", python_text(min), python_text(max),
      python_text(mean_of(tally, dtype)), python_text(mode_of(statistics, below, is_complex ? 0 : above)),
      array_text(dtype, statistics.first), array_text(dtype, statistics.last));
}

std::string tuple_text(const Shape& shape) {
  const std::string list = list_text(shape);
  return "(" + list.substr(1, list.size() - 2) + (shape.size() == 1 ? ",)" : ")");
}

// The messages of shortfin's log_tensor_stats, a line each. `statistics` has the mode.
// Unlike in our own look, infinities count here.
std::string shortfin_text(const ResolvedTensor& resolved, const Statistics& statistics) {
  const Annotations& annotations = resolved.annotations;
  const Dtype& dtype = resolved.view.dtype();
  const std::string own_dtype = annotations.detail_or(ShortfinDtype{}).name;
  const Tally& tally = statistics.tally;
  const std::string name = printable(resolved.expression);
  const std::string text =
      fmt::format("{} stats:\n  type :{}\n  dtype:{}\n  NaN count: {} / {}\n  Shape: {}, dtype: {}\n", name,
                  printable(annotations.python_class.empty() ? resolved.type_name
                                                             : "<class '" + annotations.python_class + "'>"),
                  printable(own_dtype.empty() ? dtype.name : own_dtype), tally.nan, tally.count,
                  tuple_text(resolved.view.shape()), dtype.name);
  if (tally.count == 0) return text + fmt::format("  There are no values in {}\n", name);
  if (tally.nan == tally.count) return text + fmt::format("  All values are NaN in {}\n", name);
  return text + measures(statistics, dtype);
}

std::string stats(const StyleRequest& request) {
  return shortfin_text(request.tensor, statistics_of(request.tensor.view, {.mode = true}, request.job));
}

}  // namespace

Style shortfin_style() { return {"shortfin", stats, stats, {"mode"}}; }

}  // namespace tensorloupe
