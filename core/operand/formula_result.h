#pragma once

#include "core/operand/formula_plan.h"

namespace tensorloupe {

// Opens one leaf, for which a plain number is a tensor of rank 0.
using LeafOpener = std::function<ResolvedTensor(const Operand& leaf)>;

// Opens the leaves of a plan, and applies its steps. Only a reduction over a whole tensor reads any now.
ResolvedTensor result_of(const Step& root, const Operand& operand, const OpenContext& context,
                         const LeafOpener& open_leaf);

}  // namespace tensorloupe
