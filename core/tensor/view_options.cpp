#include "core/tensor/view_options.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/tensor/packed.h"
#include "core/tensor/quantized.h"

namespace tensorloupe {
namespace {

std::string_view unit_of(const Dtype& dtype) { return dtype.bits != 0 ? "elements" : "bytes"; }

// As numpy.ndarray.view: another width rescales the last axis.
TensorView with_dtype(const TensorView& view, const Dtype& dtype) {
  Axes axes = view.axes();
  const std::int64_t old_size = view.dtype().byte_size;
  if (dtype.byte_size != old_size) {
    if (axes.empty()) axes.push_back({1, old_size});
    Axis& last = axes.back();
    if (last.length > 1 && last.byte_stride != old_size) {
      throw Error(ErrorKind::Usage,
                  fmt::format("{} has another width than {}, and the last axis is not contiguous", dtype.name,
                              view.dtype().name),
                  "give --shape too");
    }
    const std::int64_t bytes = last.length * old_size;
    if (bytes % dtype.byte_size != 0) {
      throw Error(
          ErrorKind::Usage,
          fmt::format("the last axis has {} bytes, which is no whole number of {}", bytes, dtype.name),
          "slice it, or give --shape too");
    }
    last = {bytes / dtype.byte_size, dtype.byte_size};
  }
  return {view.memory(), view.address(), dtype, std::move(axes)};
}

// The view in the unit that `dtype` counts in: nibbles if it has 4 bits, decoded values if it is quantized,
// and else bytes.
TensorView in_units_of(const Dtype& dtype, const TensorView& view, bool gets_new_shape) {
  if (&dtype == &view.dtype()) return view;
  if (view.dtype().block != nullptr && dtype.name == "uint8") {
    if (const std::optional<TensorView> bytes = block_bytes(view)) return *bytes;
    throw Error(ErrorKind::Usage, "its last axis does not cover whole blocks",
                "slice it at the bounds of blocks");
  }
  if (view.dtype().block != nullptr || view.encoding() == Encoding::Quantized) {
    throw Error(ErrorKind::Usage,
                "its values are dequantized, so they have no bytes to read as another dtype",
                view.dtype().block != nullptr ? "--dtype u8 shows the bytes of its blocks"
                                              : "give a pointer to its data, or --raw for a file");
  }
  if (dtype.block != nullptr) {
    const Dtype& byte = dtype_named("uint8");
    const TensorView source = gets_new_shape && view.is_dense() ? flattened(view) : view;
    return dequantized(with_dtype(in_units_of(byte, source, false), byte), dtype);
  }
  const bool must_unpack = dtype.bits != 0 && view.dtype().bits == 0;
  if (!must_unpack && (dtype.bits != 0 || !is_packed(view))) return view;
  const TensorView source = gets_new_shape && view.is_dense() ? flattened(view) : view;
  return must_unpack ? unpacked(with_dtype(source, dtype_named("uint8")), dtype) : packed_bytes(source);
}

Shape infer_length(Shape shape, std::int64_t byte_count, const Dtype& dtype) {
  if (std::ranges::count(shape, -1) != 1) return shape;
  std::int64_t others = dtype.byte_size;
  for (const std::int64_t length : shape) others = checked_multiply(others, length == -1 ? 1 : length);
  if (others <= 0 || byte_count % others != 0) {
    throw Error(ErrorKind::Usage,
                fmt::format("no length in place of -1 makes {}{} fill {} {}", dtype.name, list_text(shape),
                            byte_count, unit_of(dtype)),
                "give every length");
  }
  std::ranges::replace(shape, std::int64_t{-1}, byte_count / others);
  return shape;
}

}  // namespace

Axes axes_for(const Shape& shape, const ViewOptions& options, const Dtype& dtype) {
  if (std::ranges::count(shape, -1) != 0) {
    throw Error(ErrorKind::Usage, "-1 can stand for one length only, and only where the size is known",
                "give every length in --shape");
  }
  if (!options.element_strides) return packed_axes(shape, dtype.byte_size, options.order.value_or(Order::C));
  if (options.order)
    throw Error(ErrorKind::Usage, "--strides and --order both set the layout", "give one of them");
  if (options.element_strides->size() != shape.size()) {
    throw Error(ErrorKind::Usage,
                fmt::format("--strides {} does not match the shape {}", list_text(*options.element_strides),
                            list_text(shape)),
                "give one stride for each axis");
  }
  return strided_axes(shape, *options.element_strides, dtype.byte_size);
}

TensorView reinterpret(const TensorView& original, const ViewOptions& options) {
  if (options.dtype != nullptr) require_numbers(original);
  const Dtype& dtype = options.dtype != nullptr ? *options.dtype : original.dtype();
  const TensorView view = in_units_of(dtype, original, options.shape.has_value());
  if (!options.changes_layout()) return with_dtype(view, dtype);

  if (!view.is_dense() && !options.element_strides) {
    throw Error(ErrorKind::Usage, "the tensor is not contiguous, so a new layout would show other elements",
                "give --strides too, or slice it instead");
  }
  const Shape shape = options.shape ? infer_length(*options.shape, view.byte_count(), dtype)
                                    : with_dtype(view, dtype).shape();
  TensorView result(view.memory(), view.address(), dtype, axes_for(shape, options, dtype));
  if (!view.extent().contains(result.extent())) {
    const bool starts_before = result.extent().begin < view.extent().begin;
    throw Error(ErrorKind::Usage,
                starts_before
                    ? "these strides reach before the start of the tensor"
                    : fmt::format("{}{} needs {} {}, but the tensor has {}", dtype.name, list_text(shape),
                                  result.extent().size, unit_of(dtype), view.extent().size),
                "to read beyond a tensor, give a pointer to its data");
  }
  return result;
}

}  // namespace tensorloupe
