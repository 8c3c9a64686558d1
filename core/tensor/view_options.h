#pragma once

#include <optional>

#include "core/tensor/tensor_view.h"

namespace tensorloupe {

// --shape, --dtype, --strides and --order, with their expressions evaluated.
struct ViewOptions {
  std::optional<Shape> shape;  // One length may be -1.
  const Dtype* dtype = nullptr;
  std::optional<Shape> element_strides;
  std::optional<Order> order;

  bool changes_layout() const { return shape || element_strides || order; }
  bool changes_anything() const { return changes_layout() || dtype != nullptr; }
};

// The axes that `options` give to `shape`, for data whose size is not known.
Axes axes_for(const Shape& shape, const ViewOptions& options, const Dtype& dtype);

// Another reading of the bytes that `original` covers, or of fewer. Throws if it would need more.
TensorView reinterpret(const TensorView& original, const ViewOptions& options);

}  // namespace tensorloupe
