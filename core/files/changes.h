#pragma once

#include <map>

#include "core/tensor/tensor_view.h"

// The formulas in which a table says what a converter does to a tensor. docs/checkpoints.md has their words.
namespace tensorloupe {

struct ChangeScope {
  const std::map<std::string, Shape, std::less<>>& numbers;  // Of the model; a list has one for each layer.
  const std::map<std::string, std::vector<std::string>, std::less<>>& terms;  // Each with its fallbacks.
  std::int64_t layer = 0;
  Shape other_shape;  // That of `y`, the tensor on the other side.
};

// With `x` as the view. It reads nothing, and throws if the formula does not fit the shape.
TensorView changed(const TensorView& view, const std::string& formula, const ChangeScope& scope);

}  // namespace tensorloupe
