#pragma once

#include "core/scan/engine/job.h"

// NumPy's operations, on views. Each checks its shapes at once, and computes an element only when it is read.
// Floats are computed in float64, and integers exactly. docs/expressions.md has the rules.
namespace tensorloupe::compute {

// Of rank 0. An integer gets the narrowest dtype that holds it.
TensorView constant(const Scalar& value);

// The value as an element of that dtype, at every place of the shape.
TensorView filled(const Scalar& value, const Dtype& dtype, const Shape& shape);

enum class Unary : std::uint8_t { Negative, Abs, Sqrt, Exp, Log };
TensorView apply(Unary operation, const TensorView& view);

enum class Binary : std::uint8_t {
  Add,
  Subtract,
  Multiply,
  Divide,
  Less,
  AtMost,
  Greater,
  AtLeast,
  Equal,
  Unequal
};
TensorView apply(Binary operation, const TensorView& left, const TensorView& right);

// For a picture: the difference of two views of one shape, in float64. Values that are equal, or both NaN,
// differ by 0, and complex ones by a magnitude.
TensorView error_between(const TensorView& view, const TensorView& reference);

TensorView matmul(const TensorView& left, const TensorView& right);

enum class Reduction : std::uint8_t { Sum, Mean, Min, Max, Norm, Argmax };
TensorView reduce(Reduction operation, const TensorView& view, std::int64_t axis);

// The one that is not lazy: it scans the opened view at once.
TensorView reduce_all(Reduction operation, const TensorView& view, Job& job);

TensorView softmax(const TensorView& view, std::int64_t axis);

TensorView astype(const TensorView& view, const Dtype& dtype, Encoding encoding = Encoding::Computed);

// These two give a view of the same memory where they can. With no axes, their order is reversed.
TensorView transpose(const TensorView& view, const std::optional<Shape>& axes);
TensorView reshape(const TensorView& view, Shape shape);

// Absent if the shapes do not broadcast.
std::optional<Shape> common_shape(const Shape& left, const Shape& right);

// The view's shape must broadcast to `shape`.
TensorView broadcast(const TensorView& view, const Shape& shape);

// For a view that will be read many times over: if it is costly and has at most `most` elements, each of
// those is computed once.
inline constexpr std::int64_t kMostRemembered = 1 << 25;
TensorView remembered(const TensorView& view, std::int64_t most = kMostRemembered);

}  // namespace tensorloupe::compute
