// Eigen's matrices, arrays and views of them. Checked on 3.3.9, 3.4.0 and 5.0.1.
//
//   Matrix, Array   <Scalar, Rows, Cols, Options, MaxRows, MaxCols>; m_storage.{m_data, m_rows, m_cols},
//                   where a length is stored only if its argument is -1
//   Map, Ref        <Plain, Options, Stride>; m_data, m_rows, m_cols, m_stride.{m_inner, m_outer}
//   Block           <Parent, Rows, Cols, InnerPanel>; m_data, m_rows, m_cols, and the parent in m_xpr
//   Transpose       the parent in m_matrix
//   Diagonal        the same, and m_index
//   Reshaped        <Parent, Rows, Cols, Order>; m_rows, m_cols, and the parent in m_xpr
//   real(), imag()  a CwiseUnaryView with m_matrix, or of a constant a CwiseUnaryOp with m_xpr
//
// The lengths and strides of a view are variable_if_dynamic<Index, N>, which stores m_value only if N is -1.
// A type that is a vector at compile time has one axis.
#include "core/adapters/kit/arrays.h"
#include "core/adapters/kit/structs.h"
#include "core/adapters/kit/type_name.h"
#include "core/adapters/registry.h"
#include "core/libraries/eigen/library.h"
#include "core/libraries/eigen/storage.h"

namespace tensorloupe {
namespace {

constexpr std::int64_t kDynamic = -1;

// Strides are in elements.
struct Grid {
  struct Side {
    std::int64_t length = 0;
    std::int64_t stride = 0;
    bool is_one = false;  // At compile time.
  };
  Value first;
  Side rows;
  Side columns;
};

Grid grid_of(const Value& object);

std::int64_t stored_or_fixed(const Value& number) {
  const std::int64_t fixed = eigen::constant(number, number.info().name, 1);
  return fixed == kDynamic ? number.member("m_value").integer() : fixed;
}

Grid::Side side_of_view(const Value& length) {
  return {stored_or_fixed(length), 0, eigen::constant(length, length.info().name, 1) == 1};
}

Grid view_without_strides(const Value& view) {
  if (view.info().byte_size && !view.find_member("m_data")) eigen::refuse_expression(view);
  return {eigen::first_element(view), side_of_view(view.member("m_rows")),
          side_of_view(view.member("m_cols"))};
}

Grid plain_grid(const Value& matrix) {
  const std::string& name = matrix.info().name;
  const Value storage = matrix.member("m_storage");
  const auto side = [&](std::size_t position, std::string_view member) {
    const std::int64_t fixed = eigen::constant(matrix, name, position);
    const std::int64_t bound = eigen::constant(matrix, name, position + 3);
    const std::int64_t length = fixed == kDynamic ? storage.member(member).integer() : fixed;
    if (bound != kDynamic && length > bound) {
      throw invalid_object(matrix, "a length of " + std::to_string(length) + " is over its bound");
    }
    return Grid::Side{length, 1, fixed == 1};
  };
  // A matrix that is empty at compile time has no members at all.
  const TypePtr scalar = storage.find_member("m_data") ? nullptr : matrix.type()->first_template_argument();
  Grid grid{scalar ? matrix.part(scalar, 0) : eigen::first_element(storage), side(1, "m_rows"),
            side(2, "m_cols")};
  const bool is_empty = grid.rows.length == 0 || grid.columns.length == 0;
  if (!is_empty && scalar) throw unknown_layout(storage, "member m_data");
  if (!is_empty && grid.first.address().is_null()) throw invalid_object(matrix, "it has a size but no data");
  if (eigen::storage_order(matrix, name, 3) == Order::C) {
    grid.rows.stride = grid.columns.length;
  } else {
    grid.columns.stride = grid.rows.length;
  }
  return grid;
}

// A stride that is 0 at compile time means the natural one. Map scales its natural outer stride by the inner
// one, and Ref does not.
Grid mapped_grid(const Value& view, bool scales_outer_stride) {
  Grid grid = view_without_strides(view);
  const bool row_major =
      eigen::storage_order(view, template_arguments(view.info().name).at(0), 3) == Order::C;
  Grid::Side& inner = row_major ? grid.columns : grid.rows;
  Grid::Side& outer = row_major ? grid.rows : grid.columns;
  const Value strides = view.member("m_stride");
  const auto stride = [&](std::string_view member) -> std::optional<std::int64_t> {
    const Value number = strides.member(member);
    if (eigen::constant(number, number.info().name, 1) == 0) return std::nullopt;
    return stored_or_fixed(number);
  };
  inner.stride = stride("m_inner").value_or(1);
  const std::optional<std::int64_t> given = stride("m_outer");
  outer.stride = given ? *given : checked_multiply(inner.length, scales_outer_stride ? inner.stride : 1);
  return grid;
}

Axes axes_of(const Grid& grid, bool as_vector, std::int64_t element_size) {
  const auto axis = [&](const Grid::Side& side) {
    return Axis{side.length, checked_multiply(side.stride, element_size)};
  };
  if (as_vector && grid.rows.is_one != grid.columns.is_one)
    return {axis(grid.rows.is_one ? grid.columns : grid.rows)};
  return {axis(grid.rows), axis(grid.columns)};
}

Tensor tensor_of(const Value& object, const Grid& grid, bool as_vector) {
  const Axes axes = axes_of(grid, as_vector, 1);
  return tensor_of_items(object, grid.first, shape_of(axes), strides_of(axes));
}

// Of the first byte of each element.
Range extent_of(const Value& object, const Grid& grid) {
  const Axes axes = axes_of(grid, false, size_of(grid.first.type(), object.program()->machine()));
  return checked_tensor(object, grid.first.home(), grid.first.address(), {&dtype_named("uint8")},
                        shape_of(axes), strides_of(axes))
      .view.extent();
}

// Elements that hold several kinds of number. Their bytes are a last axis once --dtype is given.
Reading of_structs(const Value& object, const Grid& grid) {
  const Axes axes = axes_of(grid, true, grid.first.info().byte_size.value_or(0));
  element_count(object, shape_of(axes));
  const Error unknown(ErrorKind::NotATensor,
                      "no dtype is known for elements of type " + grid.first.info().name,
                      "give --dtype to see the numbers inside them");
  return typed(nullptr, unknown, shape_of(axes), "cpu", [first = grid.first, axes](const Dtype& dtype) {
    return as_raw_tensor({first, axes}, dtype, Padding::Skip);
  });
}

// As in Eigen itself, the strides come from the parent.
Grid block_grid(const Value& block) {
  Grid grid = view_without_strides(block);
  const Grid parent = grid_of(block.member("m_xpr"));
  grid.rows.stride = parent.rows.stride;
  grid.columns.stride = parent.columns.stride;
  if (!extent_of(block, parent).contains(extent_of(block, grid))) {
    throw invalid_object(block, "it lies outside its matrix, which may have been resized or moved");
  }
  return grid;
}

Grid diagonal_grid(const Value& diagonal) {
  constexpr std::int64_t kDynamicIndex = 0xffffff;
  const Grid parent = grid_of(diagonal.member("m_matrix"));
  std::int64_t index = eigen::constant(diagonal, diagonal.info().name, 1);
  if (index == kDynamicIndex) index = diagonal.member("m_index").member("m_value").integer();
  if (index < -parent.rows.length || index > parent.columns.length)
    throw invalid_object(diagonal, "it lies outside its matrix");
  const std::int64_t row = std::max<std::int64_t>(-index, 0);
  const std::int64_t column = std::max<std::int64_t>(index, 0);
  const std::int64_t offset =
      checked_add(checked_multiply(row, parent.rows.stride), checked_multiply(column, parent.columns.stride));
  const std::int64_t size = size_of(parent.first.type(), diagonal.program()->machine());
  return {parent.first.part(parent.first.type(), checked_multiply(offset, size)),
          {std::min(parent.rows.length - row, parent.columns.length - column),
           checked_add(parent.rows.stride, parent.columns.stride)},
          {1, 0, true}};
}

// Only where the parent's elements are evenly spaced in the order that is asked for.
Grid reshaped_grid(const Value& view) {
  Grid parent = grid_of(view.member("m_xpr"));
  Grid grid{parent.first, side_of_view(view.member("m_rows")), side_of_view(view.member("m_cols"))};
  const bool is_by_rows = eigen::storage_order(view, view.info().name, 3) == Order::C;
  if (is_by_rows) std::swap(parent.rows, parent.columns);
  const std::int64_t step = parent.rows.length == 1 ? parent.columns.stride : parent.rows.stride;
  if (parent.columns.length > 1 && parent.columns.stride != checked_multiply(parent.rows.length, step)) {
    throw Error(ErrorKind::Unsupported, "it reshapes elements that are not evenly spaced in that order",
                "name its m_xpr, or assign it to a dense matrix in the program");
  }
  if (checked_multiply(grid.rows.length, grid.columns.length) !=
      checked_multiply(parent.rows.length, parent.columns.length))
    throw invalid_object(view, "its size is not that of its matrix");
  Grid::Side& inner = is_by_rows ? grid.columns : grid.rows;
  inner.stride = step;
  (is_by_rows ? grid.rows : grid.columns).stride = checked_multiply(inner.length, step);
  return grid;
}

Grid component_grid(const Value& view) {
  const std::string operation = template_name(template_arguments(view.info().name).at(0));
  const bool is_real = operation.ends_with("::scalar_real_ref_op") || operation.ends_with("::scalar_real_op");
  if (!is_real && !operation.ends_with("::scalar_imag_ref_op") && !operation.ends_with("::scalar_imag_op"))
    eigen::refuse_expression(view);
  Grid grid = grid_of(view.member({"m_matrix", "m_xpr"}));
  const TypePtr part = grid.first.type()->first_template_argument();
  if (!part || template_name(grid.first.info().name) != "std::complex") eigen::refuse_expression(view);
  grid.first = grid.first.part(part, is_real ? 0 : part->info().byte_size.value_or(0));
  for (Grid::Side* side : {&grid.rows, &grid.columns}) side->stride = checked_multiply(side->stride, 2);
  return grid;
}

// A view holds a matrix by reference, and another view by value.
Grid grid_of(const Value& object) {
  const Value value = object.without_reference();
  const std::string name = template_name(value.info().name);
  if (name == "Eigen::Matrix" || name == "Eigen::Array") return plain_grid(value);
  if (name == "Eigen::Map" || name == "Eigen::Ref") return mapped_grid(value, name == "Eigen::Map");
  if (name == "Eigen::Block" || name == "Eigen::VectorBlock") return block_grid(value);
  if (name == "Eigen::ArrayWrapper" || name == "Eigen::MatrixWrapper")
    return grid_of(value.member("m_expression"));
  if (name == "Eigen::Diagonal") return diagonal_grid(value);
  if (name == "Eigen::Reshaped") return reshaped_grid(value);
  if (name == "Eigen::CwiseUnaryView" || name == "Eigen::CwiseUnaryOp") return component_grid(value);
  if (name != "Eigen::Transpose") eigen::refuse_expression(value);
  Grid grid = grid_of(value.member("m_matrix"));
  std::swap(grid.rows, grid.columns);
  return grid;
}

// A view is of the kind of what it looks at, which is the first of these in its name.
bool is_array(const std::string& name) {
  const auto place = [&](const char* kind) {
    return std::min(name.find(kind + std::string("<")), name.find(kind + std::string("Wrapper<")));
  };
  return place("Eigen::Array") < place("Eigen::Matrix");
}

Reading read_dense(const Value& object) {
  const Grid grid = grid_of(object);
  const TypeInfo& element = grid.first.info();
  const auto size = static_cast<std::uint64_t>(element.byte_size.value_or(1));
  const bool fits_a_dtype = size <= 16 && std::has_single_bit(size);
  if (element.kind == TypeKind::Record && !fits_a_dtype && !numbers_in(grid.first.type(), object.scope()))
    return of_structs(object, grid);
  Tensor tensor = tensor_of(object, grid, true);
  tensor.annotations.is_matrix = !is_array(object.info().name);
  return tensor;
}

Tensor in_member(const Value& object, std::string_view member, const std::string& note) {
  Tensor tensor = tensor_of(object, grid_of(object.member(member)), true);
  tensor.add_note(note);
  tensor.annotations.is_matrix = true;
  return tensor;
}

Reading read_quaternion(const Value& object) {
  Tensor tensor = in_member(object, "m_coeffs", "in the order x, y, z, w");
  if (tensor.view.rank() == 1) tensor.annotations.part_names = {"x", "y", "z", "w"};
  return tensor;
}
Reading read_transform(const Value& object) { return in_member(object, "m_matrix", ""); }
Reading read_diagonal(const Value& object) {
  return in_member(object, "m_diagonal", "its diagonal; the rest is 0");
}

// Map and Ref also take sparse matrices, permutations and quaternions.
Reading read_view(const Value& view) {
  const std::vector<std::string> arguments = template_arguments(view.info().name);
  const std::string plain = arguments.empty() ? "" : template_name(arguments.front());
  if (plain == "Eigen::Quaternion") return read_quaternion(view);
  if (plain == "Eigen::SparseMatrix") return read_eigen_sparse_view(view, arguments.front());
  if (plain != "Eigen::Matrix" && plain != "Eigen::Array") eigen::refuse_expression(view);
  return read_dense(view);
}

// Generic code takes `const MatrixBase<Derived>&`. Such a base is empty, at the start of its Derived.
Reading read_base(const Value& base) {
  const TypePtr derived = base.type()->first_template_argument();
  if (!derived) eigen::refuse_expression(base);
  return read_dense(base.part(derived, 0));
}

constexpr auto kDenseAdapters = std::to_array<Adapter>({
    {"Eigen::Matrix", read_dense},
    {"Eigen::Array", read_dense},
    {"Eigen::Map", read_view},
    {"Eigen::Ref", read_view},
    {"Eigen::Block", read_dense},
    {"Eigen::VectorBlock", read_dense},
    {"Eigen::Transpose", read_dense},
    {"Eigen::ArrayWrapper", read_dense},
    {"Eigen::MatrixWrapper", read_dense},
    {"Eigen::Diagonal", read_dense},
    {"Eigen::Reshaped", read_dense},
    {"Eigen::CwiseUnaryView", read_dense},
    {"Eigen::Quaternion", read_quaternion},
    {"Eigen::Transform", read_transform},
    {"Eigen::DiagonalMatrix", read_diagonal},
    {"Eigen::DiagonalWrapper", read_diagonal},
    {"Eigen::EigenBase", read_base, Adapter::Role::Quiet},
});

}  // namespace

std::span<const Adapter> eigen_dense_adapters() { return kDenseAdapters; }

}  // namespace tensorloupe
