#pragma once

#include <string>

#include "core/scan/statistics/statistics.h"

namespace tensorloupe {

// A row for each index of the axis, labelled with its slice. Of a long axis it shows the ends, the rows
// that hold the extremes, and the first rows with NaN or Inf; a last line says what it left out.
std::string axis_table(const TensorView& view, const Statistics::AlongAxis& along, int precision);

}  // namespace tensorloupe
