#pragma once

#include "core/format/resolved_tensor.h"
#include "core/scan/statistics/statistics.h"

namespace tensorloupe {

// A mark for each count, of which one is above 0. Only 0 gets the lowest, so that a single outlier shows.
std::string sparkline(const std::vector<std::int64_t>& counts, bool unicode);

struct StatisticsStyle {
  int precision = 4;
  bool unicode = false;
};

// The lines of tensor-stats, each ending in a newline.
std::string statistics_text(const ResolvedTensor& resolved, const Statistics& statistics,
                            const StatisticsStyle& style);

// For a variable pane: a text for each of the labels.
inline constexpr auto kMeasureLabels = std::to_array<std::string_view>(
    {"NaN", "+Inf", "-Inf", "zeros", "min", "max", "mean", "std", "sum", "l2"});
std::vector<std::string> measure_texts(const TensorView& view, const Tally& tally, int precision,
                                       std::string_view if_only_finite = " (of the finite values)");

// A row for each index of the axis, labelled with its slice. Of a long axis it shows the ends, the rows
// that hold the extremes, and the first rows with NaN or Inf; a last line says what it left out.
std::string axis_table(const TensorView& view, const Statistics::AlongAxis& along, int precision);

// A phrase for each symptom, the gravest first.
std::vector<std::string> warnings_of(const TensorView& view, const Symptoms& symptoms, int precision);

}  // namespace tensorloupe
