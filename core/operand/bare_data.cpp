#include <fmt/core.h>

#include "core/adapters/kit/arrays.h"
#include "core/adapters/kit/checked_tensor.h"
#include "core/adapters/kit/nested.h"
#include "core/adapters/kit/structs.h"
#include "core/base/text.h"
#include "core/operand/traversal.h"
#include "core/operand/type_filter.h"
#include "core/tensor/packed.h"

namespace tensorloupe {
namespace {

Error no_element_type(const Traversal& walk, const TypePtr& pointee) {
  const std::string as_memory = "give --dtype and --shape to read the memory there";
  if (!pointee) return {ErrorKind::NotATensor, "an address has no element type", as_memory};
  return {ErrorKind::NotATensor,
          fmt::format("it points to {}, which is no number or tensor", pointee->info().declared_name),
          pointee->info().kind == TypeKind::Pointer ? "pick one of those pointers with [i]"
                                                    : way_inside(walk, pointee, "->").value_or(as_memory)};
}

Error no_shape(const std::string& as_option) {
  return {ErrorKind::Usage, "a pointer has no shape, nor has an array of unknown length",
          as_option + ", or a slice with an end, such as [:100]"};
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

// Objects whose numbers do not simply follow each other. --shape counts numbers, so it ends as theirs does.
Tensor consecutive_items(const Value& first, const NumberLayout& layout, const ViewOptions& options,
                         const std::vector<Index>& indices) {
  const Shape inner = shape_of(layout.axes);
  const std::string ending =
      join(mapped(inner, [](std::int64_t length) { return "," + std::to_string(length); }), "");
  const auto count = options.shape || indices.empty() ? std::nullopt : implied_length({indices.front()});
  if (!options.shape && !count) throw no_shape("give --shape N" + ending);
  Shape outer{count.value_or(0)};
  if (options.shape) {
    outer = *options.shape;
    if (outer.size() < inner.size() || !std::equal(inner.rbegin(), inner.rend(), outer.rbegin())) {
      throw Error(ErrorKind::Usage,
                  fmt::format("each {} has the shape {}", first.info().declared_name, list_text(inner)),
                  fmt::format("give --shape N{}, or give --strides", ending));
    }
    outer.resize(outer.size() - inner.size());
  }
  const Axes in_items = axes_for(outer, options, dtype_named("uint8"));
  const std::int64_t size = size_of(first.type(), first.program()->machine());
  Tensor tensor = numbers_along(first, strided_axes(outer, strides_of(in_items), size), layout);
  tensor.view = apply_indices(tensor.view, indices);
  return tensor;
}

}  // namespace

std::optional<std::string> way_inside(const Traversal& walk, const TypePtr& record, std::string_view dot) {
  const std::vector<Member>& members = record->members();
  const auto inside = std::ranges::find_if(members, [](const Member& member) {
    return !member.name.empty() && has_adapter(member.type) &&
           TypeFilter(false).may_hold_tensors(member.type);
  });
  if (inside == members.end() || !walk.reached->is_plain || walk.path.prefix != 0) return std::nullopt;
  return fmt::format("name a tensor inside it, as in {}{}{}{}", walk.reached->text, dot, inside->name,
                     &*inside == open_end_of(record) ? " --shape N" : "");
}

Tensor from_data(Traversal& walk, const std::shared_ptr<Memory>& memory, Address address,
                 const TypePtr& pointee) {
  if (walk.part == Part::Gradient) throw no_gradient();
  walk.is_bare = true;
  ViewOptions options = std::exchange(walk.options, {});
  std::optional<ElementType> element = ElementType{options.dtype, std::nullopt};
  const bool has_rows = pointee && (pointee->info().kind == TypeKind::Array || fixed_array(pointee));
  const Scope scope = walk.evaluator.scope();
  const std::optional<NumberLayout> layout = pointee ? numbers_in(pointee, scope) : std::nullopt;
  if (options.dtype == nullptr) {
    element = layout ? layout->element : pointee ? element_type_of(innermost_type(pointee)) : std::nullopt;
  }
  if (!element) throw no_element_type(walk, pointee);
  if (address.is_null()) throw null_pointer();

  std::vector<Index> indices;
  if (!walk.subscripts.empty()) indices = walk.next_indices();
  const bool has_structs = layout && layout->has_structs && options.dtype == nullptr;
  if (!options.shape && has_rows && !has_structs)
    options.shape = shape_of_rows(pointee, indices, *element->dtype);
  const bool is_padded = layout && layout->element.dtype == element->dtype && has_padded_rows(pointee);
  if ((has_structs || is_padded) && !options.element_strides) {
    const TypePtr item = has_structs ? pointee : innermost_array(pointee);
    return consecutive_items({item, scope, memory, address}, numbers_in(item, scope).value_or(*layout),
                             options, indices);
  }
  if (!options.shape) {
    const std::optional<std::int64_t> length = implied_length(indices);
    if (!length) throw no_shape("give --shape");
    options.shape = {*length};
  }
  const Dtype& dtype = *element->dtype;
  const TensorView whole = stored_view(memory, address, dtype, axes_for(*options.shape, options, dtype));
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
  if (!element) throw no_element_type(walk, end);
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
