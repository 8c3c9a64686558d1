#include "core/adapters/own_types/scales.h"

#include <fmt/core.h>

#include "core/adapters/kit/arrays.h"
#include "core/base/text.h"
#include "core/compute/operations.h"
#include "core/tensor/packed.h"

namespace tensorloupe {
namespace {

// With groups, their axis is cut in two: the number of the group, and the place in it.
struct Sharing {
  Shape of_values;
  Shape of_factors;
  std::string text;
};

Sharing sharing_of(const Shape& shape, const TensorDescription& description, Terms& terms) {
  if (!description.scale_axis && description.group.empty()) return {shape, {}, "for the tensor"};
  const std::int64_t rank = std::ssize(shape);
  std::int64_t axis = description.scale_axis.value_or(-1);
  if (axis < -rank || axis >= rank)
    throw terms.mismatch(fmt::format("the shape {} has no axis {}", list_text(shape), axis));
  if (axis < 0) axis += rank;
  if (description.group.empty()) {
    Shape one_axis(rank, 1);
    one_axis[axis] = shape[axis];
    return {shape, one_axis, fmt::format("for each index of axis {}", axis)};
  }
  const std::int64_t group = terms.number(description.group);
  if (group <= 0 || shape[axis] % group != 0)
    throw terms.mismatch(
        fmt::format("groups of {} do not fill axis {} of {}", group, axis, list_text(shape)));
  Sharing sharing{shape, {}, fmt::format("for each {} along axis {}", group, axis)};
  sharing.of_values[axis] /= group;
  sharing.of_factors = sharing.of_values;
  sharing.of_values.insert(sharing.of_values.begin() + axis + 1, group);
  sharing.of_factors.insert(sharing.of_factors.begin() + axis + 1, 1);
  return sharing;
}

const Dtype& dtype_of(const TensorDescription::Factor& factor, const TypePtr& type, const Terms& terms) {
  if (factor.dtype != nullptr) return *factor.dtype;
  const std::optional<ElementType> element = element_type_of(innermost_type(type));
  if (element && !element->doubt) return *element->dtype;
  throw terms.mismatch(fmt::format("{} needs scale_dtype or zero_point_dtype", factor.source));
}

TensorView factors_in(const TensorDescription::Factor& factor, const Shape& shape, Order order,
                      Terms& terms) {
  if (!is_path(factor.source)) {
    const std::optional<double> real = parse_real(factor.source);
    return compute::constant(real ? Scalar(*real) : terms.number(factor.source));
  }
  const Value holder = terms.follow(factor.source);
  const std::optional<Row> row = data_in(holder);
  const Value first = row ? row->first : holder;
  const Dtype& dtype = dtype_of(factor, first.type(), terms);
  const TensorView view = stored_view(first.home(), first.address(), dtype,
                                      packed_axes(row ? shape : Shape{}, dtype.byte_size, order));

  // A container's length tells whether the description is right.
  if (row && !row->length) return view;
  const std::int64_t bytes =
      checked_multiply(row ? row->length.value_or(0) : 1, size_of(first.type(), first.program()->machine()));
  if (bytes == stored_extent(view).size) return view;
  throw terms.mismatch(fmt::format("{} has {} bytes, and {} of {} would take {}", factor.source, bytes,
                                   view.element_count(), dtype.name, stored_extent(view).size));
}

}  // namespace

void dequantize(Tensor& tensor, const TensorDescription& description, Terms& terms) {
  using compute::Binary;
  if (tensor.dtype_doubt) throw Error(*tensor.dtype_doubt);
  const TensorView stored = tensor.view;
  const Sharing sharing = sharing_of(stored.shape(), description, terms);
  TensorView values = compute::reshape(stored, sharing.of_values);
  std::string formula = description.data;
  bool is_wide = stored.dtype().byte_size > 2 && stored.dtype().name != "float32";
  if (const std::string& source = description.zero_point.source; !source.empty()) {
    values = compute::apply(Binary::Subtract, values,
                            factors_in(description.zero_point, sharing.of_factors, description.order, terms));
    formula = fmt::format("({} - {})", formula, source);
  }
  if (const std::string& source = description.scale.source; !source.empty()) {
    const TensorView scales = factors_in(description.scale, sharing.of_factors, description.order, terms);
    values = compute::apply(Binary::Multiply, values, scales);
    formula += " * " + source;
    is_wide = is_wide || (is_path(source) && scales.dtype().byte_size > 4);
  }
  tensor.view = compute::reshape(
      compute::astype(values, dtype_named(is_wide ? "float64" : "float32"), Encoding::Quantized),
      stored.shape());
  tensor.add_note(fmt::format("dequantized from {} as {}, with one factor {}", stored.dtype().name, formula,
                              sharing.text));
}

}  // namespace tensorloupe
