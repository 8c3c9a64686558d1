#pragma once

#include "core/scan/statistics/tally.h"

// Tallies the columns of a matrix, whose rows come in the order of a walk over one column.
namespace tensorloupe {

// It takes real numbers that a double holds, in a walk whose indices ascend.
bool suits_columns(const Dtype& dtype, const Walk& walk);

// `across` leads from each column to the next, and has one for each of the tallies. False, and they then mean
// nothing, if sums about 0 would lose accuracy.
bool tally_columns(const Dtype& dtype, const Walk& walk, Axis across, BlockReader& reader,
                   std::span<Tally> tallies);

}  // namespace tensorloupe
