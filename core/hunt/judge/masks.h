#pragma once

#include "core/operations/operation.h"

namespace tensorloupe::hunt {

// A mask may be written as any number that is low enough, and becomes -inf in a narrow dtype.
inline constexpr double kHighestMask = -1e4;

// Whether the output's bad values are all -inf, which the operation was told to write or had from its inputs.
// Those have no other bad values. It may be false where a look at each element would say yes.
bool gives_only_masks(const Operation& operation, const std::vector<Extremes>& inputs,
                      const Extremes& output);

}  // namespace tensorloupe::hunt
