#pragma once

#include "core/scan/statistics/tally.h"

namespace tensorloupe {

using TableRow = std::vector<std::string>;

// Indented lines, with two spaces between columns. The first `left_columns` are set to the left, and the
// others to the right. A row's last cell is set free, without widening its column, if the row is not as long
// as the first.
std::string aligned(const std::vector<TableRow>& rows, std::size_t left_columns);

// min, max, mean and std; or a dash for each if no value is finite.
TableRow measure_cells(const Dtype& dtype, const Tally& tally, int precision);

}  // namespace tensorloupe
