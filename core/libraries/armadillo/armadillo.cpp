// Armadillo, which is column-major. docs/types.md lists the versions checked.
//
//   Mat, Cube   n_rows, n_cols, n_slices, n_elem, mem. Col and Row derive from Mat.
//   views       m, a reference to one of those; aux_row1, aux_col1, aux_slice1; their own lengths
#include "core/adapters/kit/arrays.h"
#include "core/adapters/kit/fields.h"
#include "core/libraries/armadillo/library.h"
#include "core/tensor/layout.h"
#include "core/tensor/slice.h"

namespace tensorloupe {
namespace {

Shape lengths_of(const Value& object) {
  Shape shape{object.member("n_rows").integer(), object.member("n_cols").integer()};
  if (const auto slices = object.find_member("n_slices")) shape.push_back(slices->integer());
  if (element_count(object, shape) != object.member("n_elem").integer())
    throw invalid_object(object, "its lengths do not give its size");
  return shape;
}

Tensor dense(const Value& object) {
  const Shape shape = lengths_of(object);
  const Value data = object.member("mem");
  Tensor tensor =
      checked_tensor(object, object.program(), data.pointer(), required_element_type(data.type()->target()),
                     shape, packed_strides(shape, Order::F));
  tensor.annotations.is_matrix = true;
  return tensor;
}

Tensor window(const Value& object) {
  Tensor tensor = dense(object.member("m").without_reference().defined());
  const Shape shape = lengths_of(object);
  constexpr auto kStarts = std::to_array({"aux_row1", "aux_col1", "aux_slice1"});
  for (std::int64_t axis = 0; axis < tensor.view.rank(); ++axis) {
    const std::int64_t start = object.member(kStarts.at(axis)).integer();
    if (start < 0 || start > tensor.view.axes()[axis].length - shape.at(axis))
      throw invalid_object(object, "it reaches out of its matrix");
    tensor.view = narrowed(tensor.view, axis, start, shape[axis]);
  }
  return tensor;
}

Tensor diagonal(const Value& object) {
  Tensor tensor = dense(object.member("m").without_reference().defined());
  const std::int64_t length = object.member("n_elem").integer();
  constexpr auto kStarts = std::to_array({"row_offset", "col_offset"});
  for (std::int64_t axis = 0; axis < 2; ++axis) {
    const std::int64_t start = object.member(kStarts.at(axis)).integer();
    if (start < 0 || length < 0 || start > tensor.view.axes()[axis].length - length)
      throw invalid_object(object, "it reaches out of its matrix");
    tensor.view = narrowed(tensor.view, axis, start, length);
  }
  const Axes& axes = tensor.view.axes();
  tensor.view =
      tensor.view.with(tensor.view.address(), {{length, axes[0].byte_stride + axes[1].byte_stride}});
  return tensor;
}

template <Tensor (*read)(const Value&)>
Reading as_it_is(const Value& object) {
  return read(object.defined());
}

template <Tensor (*read)(const Value&)>
Reading as_vector(const Value& object) {
  Tensor tensor = read(object.defined());
  if (tensor.view.element_count() == 0) tensor.view = flattened(tensor.view);
  tensor.view = with_unit_axes(tensor.view, {tensor.view.element_count()}).value_or(tensor.view);
  return tensor;
}

Reading refuse(const Value& object) {
  throw holds_no_data(object.info().name, "look at the result of eval() in the program");
}

constexpr auto kAdapters = std::to_array<Adapter>({
    {"arma::Mat", as_it_is<dense>},
    {"arma::Cube", as_it_is<dense>},
    {"arma::Col", as_vector<dense>},
    {"arma::Row", as_vector<dense>},
    {"arma::subview", as_it_is<window>},
    {"arma::subview_cube", as_it_is<window>},
    {"arma::subview_col", as_vector<window>},
    {"arma::subview_row", as_vector<window>},
    {"arma::diagview", as_it_is<diagonal>},
    {"arma::Base", refuse, Adapter::Role::Quiet},
    {"arma::BaseCube", refuse, Adapter::Role::Quiet},
    {"arma::SpBase", refuse, Adapter::Role::Quiet},
});

}  // namespace

std::span<const Adapter> armadillo_adapters() { return kAdapters; }

}  // namespace tensorloupe
