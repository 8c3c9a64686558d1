#include <fmt/core.h>

#include "core/adapters/kit/arrays.h"
#include "core/adapters/kit/checked_tensor.h"
#include "core/adapters/kit/nested.h"
#include "core/operand/traversal.h"
#include "core/tensor/packed.h"

namespace tensorloupe {
namespace {

Error no_element_type(const TypePtr& pointee) {
  const std::string as_memory = "give --dtype and --shape to read the memory there";
  if (!pointee) return {ErrorKind::NotATensor, "an address has no element type", as_memory};
  return {ErrorKind::NotATensor,
          fmt::format("it points to {}, which is no number or tensor", pointee->info().declared_name),
          pointee->info().kind == TypeKind::Pointer ? "pick one of those pointers with [i]" : as_memory};
}

// For `float rows[][4]`: as many rows as the first index reaches.
Shape shape_of_rows(const TypePtr& row, const std::vector<Index>& indices, const Dtype& dtype) {
  const std::optional<std::int64_t> count =
      indices.empty() ? std::nullopt : implied_length({indices.front()});
  Shape shape{count.value_or(0)};
  TypePtr element = row;
  while (const std::optional<FixedArray> level = fixed_array(element)) {
    shape.push_back(level->length);
    element = level->element;
  }
  const bool fits = element->info().kind != TypeKind::Array && element->info().byte_size == dtype.byte_size &&
                    dtype.bits == 0 && dtype.block == nullptr;
  if (count && fits) return shape;
  throw Error(ErrorKind::Usage, "a pointer to rows has no shape, nor has an array of unknown length",
              fits ? "give --shape, or a slice of rows with an end, such as [:3]" : "give --shape");
}

}  // namespace

Tensor from_data(Traversal& walk, const std::shared_ptr<Memory>& memory, Address address,
                 const TypePtr& pointee) {
  if (walk.part == Part::Gradient) throw no_gradient();
  walk.is_bare = true;
  ViewOptions options = std::exchange(walk.options, {});
  std::optional<ElementType> element = ElementType{options.dtype, std::nullopt};
  const bool has_rows = pointee && (pointee->info().kind == TypeKind::Array || fixed_array(pointee));
  if (options.dtype == nullptr) element = pointee ? element_type_of(innermost_type(pointee)) : std::nullopt;
  if (!element) throw no_element_type(pointee);
  if (address.is_null()) throw null_pointer();

  std::vector<Index> indices;
  if (!walk.subscripts.empty()) indices = walk.next_indices();
  if (!options.shape && has_rows) options.shape = shape_of_rows(pointee, indices, *element->dtype);
  if (!options.shape) {
    const std::optional<std::int64_t> length = implied_length(indices);
    if (!length) {
      throw Error(ErrorKind::Usage, "a pointer has no shape, nor has an array of unknown length",
                  "give --shape, or a slice with an end, such as [:100]");
    }
    options.shape = {*length};
  }
  const Dtype& dtype = *element->dtype;
  Axes axes = axes_for(*options.shape, options, dtype);
  if (has_rows && has_padded_rows(pointee) && !options.element_strides &&
      (options.dtype == nullptr ||
       element_type_of(innermost_type(pointee)).value_or(*element).dtype == &dtype))
    axes = axes_of_rows(pointee, *options.shape, dtype, options.order.value_or(Order::C));
  const TensorView whole = stored_view(memory, address, dtype, axes);
  return {apply_indices(whole, indices), element->doubt};
}

bool holds_row_pointers(const Traversal& walk, const Value& first) {
  TypePtr end;
  const std::int64_t depth = pointer_depth(first.type(), &end);
  return depth != 0 && walk.options.shape && std::ssize(*walk.options.shape) > depth && !has_adapter(end);
}

Tensor from_row_pointers(Traversal& walk, const Value& first, std::optional<std::int64_t> row_count) {
  walk.is_bare = true;
  const ViewOptions options = std::exchange(walk.options, {});
  TypePtr end;
  pointer_depth(first.type(), &end);
  const std::optional<ElementType> element =
      options.dtype != nullptr ? ElementType{options.dtype, std::nullopt} : element_type_of(end);
  if (!element) throw no_element_type(end);
  if (options.element_strides || options.order || element->dtype->bits != 0 ||
      element->dtype->block != nullptr)
    throw Error(ErrorKind::Usage, "rows behind pointers take only --shape and a plain --dtype",
                "pick one row with [i]");
  const Shape shape = shape_of(axes_for(options.shape.value_or(Shape{}), options, *element->dtype));
  if (row_count && shape.front() > *row_count)
    throw Error(ErrorKind::Usage, fmt::format("it has only {} rows", *row_count), "check the shape");
  return {behind_row_pointers(first, *element->dtype, shape), element->doubt};
}

}  // namespace tensorloupe
