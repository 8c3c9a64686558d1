#pragma once

#include "core/format/table.h"
#include "core/scan/comparison/compare.h"

namespace tensorloupe {

// What a table says of one tensor's error. Each is absent where it is undefined, or was not measured.
struct ErrorMeasures {
  std::optional<double> snr;
  std::optional<double> cosine;
  std::optional<double> largest;

  static ErrorMeasures of(const Comparison& comparison);

  // Keeps the worse of each.
  void merge(const ErrorMeasures& other);
};

// `first`, the headings of the measures and of a bar, and "result".
TableRow error_headings(std::string first);
TableRow error_row(std::string first, const ErrorMeasures& error, bool is_identical, std::string result);

}  // namespace tensorloupe
