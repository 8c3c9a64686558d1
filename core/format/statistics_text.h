#pragma once

#include "core/format/resolved_tensor.h"
#include "core/scan/statistics/statistics.h"

namespace tensorloupe {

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

}  // namespace tensorloupe
