#include "core/adapters/kit/structs.h"

#include <algorithm>
#include <ranges>

#include "core/adapters/kit/arrays.h"
#include "core/adapters/kit/type_name.h"
#include "core/adapters/own_types/guess.h"
#include "core/adapters/own_types/named_tensors.h"
#include "core/adapters/registry.h"
#include "core/base/text.h"
#include "core/tensor/derived.h"

namespace tensorloupe {
namespace {

using Layout = std::optional<NumberLayout>;

// Of a struct whose numbers are listed one by one.
constexpr std::int64_t kMostListedBytes = 64 << 10;

// Also of a struct that holds several tensors.
Layout layout_of(const TypePtr& type, const Scope& scope);

// From the start of the object to each number, in C order.
Shape offsets_of(const NumberLayout& layout) {
  Shape offsets{layout.offset};
  for (const Axis& axis : layout.axes) {
    const bool is_uneven = !layout.places.empty() && &axis == &layout.axes.back();
    Shape longer;
    for (const std::int64_t start : offsets) {
      for (std::int64_t i = 0; i < axis.length; ++i)
        longer.push_back(start + (is_uneven ? layout.places[i] : i * axis.byte_stride));
    }
    offsets = std::move(longer);
  }
  return offsets;
}

std::optional<std::int64_t> even_step(const Shape& offsets) {
  const std::int64_t step = offsets.at(1) - offsets[0];
  const auto is_uneven = [&](std::int64_t left, std::int64_t right) { return right - left != step; };
  return std::ranges::adjacent_find(offsets, is_uneven) == offsets.end() ? std::optional(step) : std::nullopt;
}

// There are at least two.
void put_on_one_axis(const Shape& offsets, NumberLayout& layout) {
  const std::optional<std::int64_t> step = even_step(offsets);
  layout.offset = offsets.front();
  layout.axes = {{std::ssize(offsets), step.value_or(0)}};
  layout.places = step ? Shape() : mapped(offsets, [&](std::int64_t at) { return at - offsets.front(); });
}

Layout repeated(Layout item, Axis axis) {
  if (!item) return item;
  item->axes.insert(item->axes.begin(), axis);
  if (!item->has_structs) item->tensor_members = 1;
  return item;
}

// An adapter that finds the elements without reading a byte finds them there in every object of its type.
Layout layout_by_adapter(const TypePtr& type, const Scope& scope) {
  const Value blank(type, scope,
                    std::make_shared<BufferMemory>(scope.memory->machine(), std::vector<std::byte>()));
  const auto offset_of = [&](Address address) {
    return static_cast<std::int64_t>(address.value - blank.address().value);
  };
  std::optional<Reading> reading;
  if (!attempt([&] { reading = recognize(blank); }) || !reading) return std::nullopt;
  std::optional<Items> items;
  if (const auto* sequence = std::get_if<Sequence>(&*reading)) items = sequence->items();
  const auto* const tensor = std::get_if<Tensor>(&*reading);
  if (tensor != nullptr) items = tensor->items;
  if (items && items->first.home() == blank.home()) {
    Layout layout = numbers_in(items->first.type(), scope);
    for (const Axis& axis : std::views::reverse(items->axes)) layout = repeated(layout, axis);
    if (layout) layout->offset += offset_of(items->first.address());
    return layout;
  }
  if (tensor == nullptr || tensor->view.memory() != blank.home() || tensor->view.element_count() == 0)
    return std::nullopt;
  const std::vector<std::string>& names = tensor->annotations.part_names;
  return NumberLayout{.element = {&tensor->view.dtype(), tensor->dtype_doubt},
                      .offset = offset_of(tensor->view.address()),
                      .axes = tensor->view.axes(),
                      .has_structs = true,
                      .members = names,
                      .names_numbers = !names.empty(),
                      .tensor_members = 1};
}

// A member, with its numbers at their offsets in the outermost struct.
struct Field {
  std::string name;
  NumberLayout layout;
};
using Fields = std::vector<Field>;

bool holds_nothing(const Member& member) {
  const TypeInfo& info = member.type->info();
  return member.name.starts_with("_vptr") ||
         (info.kind == TypeKind::Record && info.byte_size.value_or(2) <= 1 &&
          std::ranges::all_of(member.type->members(), holds_nothing));
}

bool is_union(const TypePtr& record) {
  const auto is_first = [](const Member& member) {
    return member.byte_offset == 0 && !holds_nothing(member);
  };
  return std::ranges::count_if(record->members(), is_first) > 1;
}

// The standard library's types may hold their members in any order, or none.
bool is_plain_struct(const TypePtr& type) {
  const std::string name = template_name(type->info().name);
  return type->info().kind == TypeKind::Record && type->info().byte_size &&
         (!name.starts_with("std::") || name == "std::pair") && !has_adapter(type) &&
         !has_named_tensors(type) && !looks_like_tensor(type);
}

bool are_alike(const NumberLayout& left, const NumberLayout& right) {
  const auto is_reversed = [](const NumberLayout& one) {
    return one.number && one.number->info().is_reversed;
  };
  return left.element.dtype == right.element.dtype && !left.element.doubt == !right.element.doubt &&
         is_reversed(left) == is_reversed(right);
}

Shape offsets_of(const Fields& fields) {
  Shape offsets;
  for (const Field& field : fields) std::ranges::copy(offsets_of(field.layout), std::back_inserter(offsets));
  return offsets;
}

// The members of a union must be views of the same numbers. Only an anonymous struct may leave some out: an
// array beside it also covers its padding.
std::optional<Fields> view_of_union(const std::vector<Fields>& views, const std::vector<bool>& is_anonymous) {
  const std::vector<Shape> offsets = mapped(views, [](const Fields& view) { return offsets_of(view); });
  std::optional<std::size_t> widest;
  for (std::size_t i = 0; i < views.size(); ++i) {
    if (is_anonymous[i] && (!widest || offsets[i].size() > offsets[*widest].size())) widest = i;
  }
  if (std::ranges::count(offsets, offsets.front()) == std::ssize(offsets)) return views.front();
  return widest ? std::optional(views[*widest]) : std::nullopt;
}

// With those of its bases and its anonymous members, in the order of their declarations.
std::optional<Fields> fields_of(const TypePtr& record, std::int64_t start, const Scope& scope) {
  std::vector<Fields> parts;
  std::vector<bool> is_anonymous;
  for (const Member& member : record->members()) {
    if (holds_nothing(member)) continue;
    if (!member.byte_offset) return std::nullopt;
    const std::int64_t offset = start + *member.byte_offset;
    std::optional<Fields> part;
    if (member.name.empty()) {
      part = fields_of(member.type, offset, scope);
    } else if (Layout layout = layout_of(member.type, scope); layout && !is_empty(shape_of(layout->axes))) {
      layout->offset += offset;
      part = {{member.name, std::move(*layout)}};
    }
    if (!part || (!parts.empty() && !are_alike(part->front().layout, parts.front().front().layout)))
      return std::nullopt;
    if (!parts.empty() && record->info().byte_size > kMostListedBytes) return std::nullopt;
    parts.push_back(std::move(*part));
    is_anonymous.push_back(member.name.empty());
  }
  if (parts.empty()) return std::nullopt;
  if (parts.size() == 1) return parts.front();
  if (is_union(record)) return view_of_union(parts, is_anonymous);
  Fields all;
  for (Fields& part : parts) std::ranges::move(part, std::back_inserter(all));
  return all;
}

// Members of one shape at one distance are rows. Any others are put end to end.
NumberLayout layout_of_several(const Fields& fields) {
  NumberLayout layout = fields.front().layout;
  const bool are_rows = std::ranges::all_of(fields, [&](const Field& field) {
    return field.layout.axes == layout.axes && field.layout.places == layout.places;
  });
  const auto step = even_step(mapped(fields, [](const Field& field) { return field.layout.offset; }));
  layout.members = mapped(fields, &Field::name);
  layout.names_numbers = are_rows && layout.axes.empty();
  if (are_rows && step) {
    layout.axes.insert(layout.axes.begin(), {std::ssize(fields), *step});
  } else {
    put_on_one_axis(offsets_of(fields), layout);
  }
  layout.tensor_members = 0;
  for (const Field& field : fields) layout.tensor_members += field.layout.tensor_members;
  return layout;
}

Layout layout_of_struct(const TypePtr& type, const Scope& scope) {
  const std::optional<Fields> fields = is_plain_struct(type) ? fields_of(type, 0, scope) : std::nullopt;
  if (!fields) return std::nullopt;
  NumberLayout layout = fields->size() == 1 ? fields->front().layout : layout_of_several(*fields);
  // One integer may be the bits of someone's own float, or a number with a fixed point.
  if (layout.axes.empty() && !layout.is_real()) return std::nullopt;
  layout.has_structs = true;
  return layout;
}

Layout layout_of(const TypePtr& type, const Scope& scope) {
  if (const auto element = element_type_of(type)) return NumberLayout{*element, type};
  if (const std::optional<FixedArray> array = fixed_array(type)) {
    const Layout item = layout_of(array->element, scope);
    return item ? repeated(item, {array->length, size_of(array->element, scope.memory->machine())}) : item;
  }
  if (type->info().kind != TypeKind::Record) return std::nullopt;
  return has_adapter(type) ? layout_by_adapter(type, scope) : layout_of_struct(type, scope);
}

void sort_members(const TypePtr& record, const std::string& prefix, bool is_shared, const Scope& scope,
                  SortedMembers& sorted) {
  is_shared = is_shared || is_union(record);
  const auto add = [&](const std::string& name, const NumberLayout& layout) {
    if (!layout.is_real() && (layout.tensor_members == 0 || is_shared)) return;
    (is_shared ? sorted.in_doubt : sorted.numbers).push_back(prefix + name);
    sorted.has_scalars = sorted.has_scalars || layout.tensor_members == 0;
  };
  for (const Member& member : record->members()) {
    if (holds_nothing(member)) continue;
    const bool is_struct = member.byte_offset && is_plain_struct(member.type);
    const auto fields = is_struct && member.name.empty() ? fields_of(member.type, 0, scope) : std::nullopt;
    const Layout layout = member.name.empty() ? std::nullopt : numbers_in(member.type, scope);
    if (fields) {
      for (const Field& field : *fields) add(field.name, field.layout);
    } else if (layout) {
      add(member.name, *layout);
    } else if (is_struct) {
      sort_members(member.type, member.name.empty() ? prefix : prefix + member.name + ".", is_shared, scope,
                   sorted);
    } else {
      sorted.others.push_back(member.type);
    }
  }
}

}  // namespace

SortedMembers sorted_members(const TypePtr& record, const Scope& scope) {
  SortedMembers sorted;
  if (is_plain_struct(record)) {
    sort_members(record, "", false, scope, sorted);
  } else {
    sorted.others.push_back(record);
  }
  return sorted;
}

bool NumberLayout::is_real() const {
  return element.dtype->kind == NumberKind::Real || element.dtype->kind == NumberKind::Complex;
}

bool NumberLayout::is_one_vector(std::int64_t byte_size) const {
  constexpr std::int64_t kMostBytes = 256;
  return is_real() && !axes.empty() &&
         (tensor_members == 0 || (tensor_members == 1 && !members.empty() && byte_size <= kMostBytes));
}

Layout numbers_in(const TypePtr& type, const Scope& scope) {
  Layout layout = layout_of(type, scope);
  return layout && layout->tensor_members > 1 ? std::nullopt : layout;
}

Tensor numbers_along(const Value& first, const Axes& axes, const NumberLayout& layout) {
  const std::shared_ptr<Memory> home = layout.number ? first.part(layout.number, 0).home() : first.home();
  Axes all = axes;
  all.insert(all.end(), layout.axes.begin(), layout.axes.end() - (layout.places.empty() ? 0 : 1));
  const TensorView view(home, first.address() + layout.offset, *layout.element.dtype, std::move(all));
  Tensor tensor{layout.places.empty() ? view : with_neighbours(view, layout.places), layout.element.doubt};
  if (layout.has_structs) tensor.items = Items{first, axes};
  if (layout.names_numbers) tensor.annotations.part_names = layout.members;
  if (!layout.members.empty()) tensor.note = "in the order " + some_of(layout.members, 8);
  return tensor;
}

std::optional<Tensor> as_tensor_of_items(const Sequence& sequence) {
  const Layout layout = numbers_in(sequence.first.type(), sequence.first.scope());
  if (!layout) return std::nullopt;
  return numbers_along(sequence.first, sequence.items().axes, *layout);
}

std::optional<Tensor> struct_as_tensor(const Value& object) {
  const Layout layout = numbers_in(object.type(), object.scope());
  if (!layout || layout->axes.empty()) return std::nullopt;
  Tensor tensor = numbers_along(object, {}, *layout);
  tensor.annotations.is_matrix = layout->axes.size() == 2;
  return tensor;
}

Tensor tensor_of_items(const Value& object, const Value& first, const Shape& shape,
                       const Shape& element_strides) {
  const Layout layout = numbers_in(first.type(), first.scope());
  Tensor plain =
      checked_tensor(object, first.home(), first.address(),
                     layout ? layout->element : required_element_type(first.type()), shape, element_strides);
  if (!layout || element_type_of(first.type())) return plain;
  const std::int64_t size = size_of(first.type(), first.program()->machine());
  return numbers_along(first, strided_axes(shape, element_strides, size), *layout);
}

Tensor as_raw_tensor(const Items& items, const Dtype& dtype, Padding padding) {
  const Value& first = items.first;
  const std::int64_t size = size_of(first.type(), first.program()->machine());
  if (size % dtype.byte_size != 0) {
    throw Error(ErrorKind::Usage,
                "an element has " + std::to_string(size) + " bytes, which is no whole number of " +
                    std::string(dtype.name),
                "give a dtype that fits");
  }
  // Bit-fields are not listed, so among integers a gap may not be padding.
  Layout layout = padding == Padding::Skip ? layout_of(first.type(), first.scope()) : std::nullopt;
  if (layout && layout->element.dtype == &dtype && !layout->element.doubt && layout->is_real()) {
    const Shape offsets = size <= kMostListedBytes ? offsets_of(*layout) : Shape();
    if (offsets.size() > 1) put_on_one_axis(offsets, *layout);
    if (!offsets.empty()) return numbers_along(first, items.axes, *layout);
  }
  Axes axes = items.axes;
  if (size != dtype.byte_size) axes.push_back({size / dtype.byte_size, dtype.byte_size});
  return {TensorView(first.home(), first.address(), dtype, axes), std::nullopt};
}

}  // namespace tensorloupe
