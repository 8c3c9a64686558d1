#pragma once

#include "core/scan/engine/job.h"

// Shrinks a matrix to the least and the greatest value in each cell of a grid, at the speed of a scan.
namespace tensorloupe {

// Both are NaN if any value is. Complex values count by their magnitude.
struct Extent {
  double low;
  double high;

  // The one of the greater magnitude.
  double peak() const { return -low > high ? low : high; }
};

// `matrix` is opened, and has two axes and some elements. A cell has `row_step` by `column_step` of them, but
// for those at the far edges. The cells come row by row.
std::vector<Extent> extents_of(const TensorView& matrix, std::int64_t row_step, std::int64_t column_step,
                               Job& job);

}  // namespace tensorloupe
