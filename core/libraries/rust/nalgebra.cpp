// The crate nalgebra, whose matrices are indexed by row and column. docs/libraries.md lists the versions
// checked.
//
//   Matrix<T, R, C, S>                      data: an S. A length or a stride is a Const<N>, or a Dyn(N).
//   ArrayStorage                            __0: an array of columns
//   VecStorage                              data: a Vec, column by column; nrows and ncols
//   ViewStorage<T, R, C, RStride, CStride>  ptr; shape and strides, which are tuples. So is ViewStorageMut.
#include "core/adapters/kit/arrays.h"
#include "core/adapters/kit/fields.h"
#include "core/adapters/kit/type_name.h"
#include "core/adapters/registry.h"
#include "core/libraries/rust/library.h"

namespace tensorloupe {
namespace {

// Of the dimension that is template argument `position` of `owner`. Absent for a Dyn.
std::optional<std::int64_t> constant_dimension(const Value& owner, std::size_t position) {
  const std::vector<std::string> arguments = template_arguments(owner.info().name);
  const std::string type = position < arguments.size() ? arguments[position] : "";
  if (type == "nalgebra::base::dimension::Dyn") return std::nullopt;
  const std::optional<std::int64_t> number = integer_argument(type, 0);
  if (!number || template_name(type) != "nalgebra::base::dimension::Const")
    throw unknown_layout(owner, "dimension that we know");
  return number;
}

// The dimensions at `position` and after it. `stored` is asked only for a Dyn, as a Const takes no room.
Shape two_dimensions(const Value& owner, std::size_t position, const std::function<Value(int axis)>& stored) {
  Shape numbers;
  for (const int axis : {0, 1}) {
    const std::optional<std::int64_t> constant = constant_dimension(owner, position + axis);
    numbers.push_back(constant ? *constant : stored(axis).member("__0").integer());
  }
  return numbers;
}

Tensor read_matrix_view(const Value& matrix, const Value& storage) {
  const auto pair = [&](std::size_t position, std::string_view tuple) {
    return two_dimensions(storage, position,
                          [&](int axis) { return storage.member(tuple).member(axis == 0 ? "__0" : "__1"); });
  };
  return pointed_tensor(matrix, storage.member("ptr"), pair(1, "shape"), pair(3, "strides"));
}

Tensor read_columns(const Value& matrix, const Value& first, const Shape& shape, std::int64_t count) {
  if (count != element_count(matrix, shape))
    throw invalid_object(matrix, "its shape does not match its number of elements");
  return checked_tensor(matrix, first.home(), first.address(), required_element_type(first.type()), shape,
                        packed_strides(shape, Order::F));
}

Tensor read_with_two_axes(const Value& matrix) {
  const Value storage = matrix.member("data");
  const std::string kind = template_name(storage.info().name);
  if (kind.starts_with("nalgebra::base::matrix_view::ViewStorage")) return read_matrix_view(matrix, storage);
  const Shape shape =
      two_dimensions(matrix, 1, [&](int axis) { return storage.member(axis == 0 ? "nrows" : "ncols"); });
  if (kind == "nalgebra::base::array_storage::ArrayStorage") {
    const Value columns = storage.member("__0");
    const TypePtr column = columns.type()->target();
    if (!column || !column->target()) throw unknown_layout(matrix, "columns");
    return read_columns(matrix, columns.part(column->target(), 0), shape, element_count(matrix, shape));
  }
  const std::optional<Row> elements =
      kind == "nalgebra::base::vec_storage::VecStorage" ? row_of(storage.member("data")) : std::nullopt;
  if (!elements || !elements->length) throw unknown_layout(matrix, "storage that we know");
  return read_columns(matrix, elements->first, shape, *elements->length);
}

// A vector at compile time has one axis.
Reading read_nalgebra_matrix(const Value& matrix) {
  Tensor tensor = read_with_two_axes(matrix);
  const bool is_column = constant_dimension(matrix, 2) == 1;
  if (is_column || constant_dimension(matrix, 1) == 1)
    tensor.view = tensor.view.with(tensor.view.address(), {tensor.view.axes()[is_column ? 0 : 1]});
  return tensor;
}

Reading read_nalgebra_holder(const Value& holder) {
  return holder.member({"coords", "matrix", "vector", "value"});
}

constexpr auto kNalgebraAdapters = std::to_array<Adapter>({
    {"nalgebra::base::matrix::Matrix", read_nalgebra_matrix},
    {"nalgebra::base::unit::Unit", read_nalgebra_holder},
    {"nalgebra::geometry::point::OPoint", read_nalgebra_holder},
    {"nalgebra::geometry::quaternion::Quaternion", read_nalgebra_holder},
    {"nalgebra::geometry::rotation::Rotation", read_nalgebra_holder},
    {"nalgebra::geometry::translation::Translation", read_nalgebra_holder},
    {"nalgebra::geometry::scale::Scale", read_nalgebra_holder},
    {"nalgebra::geometry::transform::Transform", read_nalgebra_holder},
    {"nalgebra::geometry::perspective::Perspective3", read_nalgebra_holder},
    {"nalgebra::geometry::orthographic::Orthographic3", read_nalgebra_holder},
});

}  // namespace

std::span<const Adapter> nalgebra_adapters() { return kNalgebraAdapters; }

}  // namespace tensorloupe
