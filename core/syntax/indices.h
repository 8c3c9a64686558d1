#pragma once

#include <functional>

#include "core/syntax/parser.h"
#include "core/tensor/slice.h"

namespace tensorloupe {

// As in Python, a comma may follow the last item of a list. For any other that is missing, it throws.
std::span<const Expr> complete_items(std::span<const Expr> items, const std::function<std::string()>& where);

std::vector<Index> evaluate_indices(const Expr& subscript,
                                    const std::function<std::int64_t(const Expr&)>& integer);

}  // namespace tensorloupe
