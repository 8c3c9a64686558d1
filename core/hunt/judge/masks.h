#pragma once

#include "core/operations/operation.h"

namespace tensorloupe::hunt {

// Whether the output's bad values are all -inf, which the operation was told to write or had from its inputs.
// Those have no other bad values. It may be false where a look at each element would say yes.
bool gives_only_masks(const Operation& operation, const std::vector<Extremes>& inputs,
                      const Extremes& output);

}  // namespace tensorloupe::hunt
