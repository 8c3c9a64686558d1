#include "core/format/error_measures.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/format/number.h"

namespace tensorloupe {
namespace {

// A mark for each 10 dB below 100.
std::string bar_of(double snr) {
  constexpr int kWidth = 10;
  const auto marks = static_cast<std::size_t>(std::clamp(std::ceil(kWidth - (snr / 10)), 0.0, 1.0 * kWidth));
  return std::string(marks, '#') + std::string(kWidth - marks, '.');
}

}  // namespace

ErrorMeasures ErrorMeasures::of(const Comparison& comparison) {
  const Discrepancy& found = comparison.discrepancy;
  return {comparison.snr_decibels(), comparison.cosine(),
          found.finite == 0 ? std::nullopt : std::optional(static_cast<double>(found.max_abs))};
}

void ErrorMeasures::merge(const ErrorMeasures& other) {
  if (other.snr && (!snr || other.snr < snr)) snr = other.snr;
  if (other.cosine && (!cosine || other.cosine < cosine)) cosine = other.cosine;
  largest = std::max(largest, other.largest);
}

TableRow error_headings(std::string first) {
  return {std::move(first), "SNR, dB", "cosine", "max error", "error", "result"};
}

TableRow error_row(std::string first, const ErrorMeasures& error, bool is_identical, std::string result) {
  return {std::move(first),
          error.snr ? fmt::format("{:.1f}", *error.snr) : "-",
          error.cosine ? fmt::format("{:.6f}", *error.cosine) : "-",
          error.largest ? brief(*error.largest, 3) : "-",
          error.snr || is_identical ? bar_of(error.snr.value_or(HUGE_VAL)) : "-",
          std::move(result)};
}

}  // namespace tensorloupe
