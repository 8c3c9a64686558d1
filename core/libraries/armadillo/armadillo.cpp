// Armadillo, which is column-major. docs/types.md lists the versions checked.
//
//   Mat, Cube   n_rows, n_cols, n_slices, n_elem, mem. Col and Row derive from Mat.
//   views       m, a reference to one of those; aux_row1, aux_col1, aux_slice1; their own lengths
//   SpMat       n_nonzero, values, row_indices, col_ptrs. While sync_state is 1, those are out of date,
//               and the elements are in the std::map at cache.map_ptr, by their column-major index.
#include "core/adapters/collections.h"
#include "core/adapters/kit/arrays.h"
#include "core/libraries/armadillo/library.h"
#include "core/scan/sparse/sparse_layouts.h"
#include "core/tensor/layout.h"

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
  Tensor tensor = pointed_tensor(object, object.member("mem"), shape, packed_strides(shape, Order::F));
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

TensorView from_cache(const Value& object, const Shape& shape, const Dtype& dtype) {
  constexpr std::int64_t kMostCached = 1 << 14;
  std::vector<std::int64_t> rows;
  std::vector<std::int64_t> columns;
  std::vector<std::byte> values;
  const std::optional<KeyedParts> cache = parts_of(object.member("cache").member("map_ptr").pointee());
  if (!cache || !cache->has_keys) throw unknown_layout(object, "cache");
  cache->for_each([&](const MapKey& key, const Value& value) {
    if (std::ssize(rows) == kMostCached) {
      throw Error(ErrorKind::Limit, "it was filled one element at a time, and its cache is too long to walk",
                  "stop after sync(), or after any operation on the whole matrix");
    }
    const std::int64_t height = std::max<std::int64_t>(shape[0], 1);
    rows.push_back(std::get<std::int64_t>(key) % height);
    columns.push_back(std::get<std::int64_t>(key) / height);
    values.resize(values.size() + dtype.byte_size);
    value.home()->read_exactly(value.address(), std::span(values).last(dtype.byte_size));
    return true;
  });
  const Dtype& index = dtype_named("int64");
  return coordinate_tensor(shape, {view_of_items(rows, index), view_of_items(columns, index)},
                           view_of_bytes(std::move(values), dtype, {}, object.program()->machine()),
                           Duplicates::Broken);
}

Tensor sparse(const Value& object) {
  const Shape shape = lengths_of(object);
  const auto array = [&](std::string_view name, std::int64_t length) {
    return pointed_tensor(object, object.member(name), {length}, {1});
  };
  const std::int64_t count = object.member("n_nonzero").integer();
  const std::int64_t state = object.home()->read_signed(object.member("sync_state").address(), 4);
  if (state < 0 || state > 2) throw invalid_object(object, "its sync_state is unknown");
  Tensor tensor = array("values", state == 1 ? 0 : count);
  tensor.view = state == 1 ? from_cache(object, shape, tensor.view.dtype())
                           : compressed_tensor({shape, array("col_ptrs", checked_add(shape[1], 1)).view,
                                                array("row_indices", count).view, tensor.view, true});
  tensor.annotations.is_matrix = true;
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
    {"arma::SpMat", as_it_is<sparse>},
    {"arma::SpCol", as_vector<sparse>},
    {"arma::SpRow", as_vector<sparse>},
    {"arma::Base", refuse, Adapter::Role::Quiet},
    {"arma::BaseCube", refuse, Adapter::Role::Quiet},
    {"arma::SpBase", refuse, Adapter::Role::Quiet},
});

}  // namespace

std::span<const Adapter> armadillo_adapters() { return kAdapters; }

}  // namespace tensorloupe
