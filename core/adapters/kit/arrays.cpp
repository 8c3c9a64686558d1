#include "core/adapters/kit/arrays.h"

#include "core/adapters/kit/declared.h"
#include "core/adapters/kit/lanes.h"
#include "core/adapters/kit/structs.h"
#include "core/adapters/kit/type_name.h"
#include "core/adapters/registry.h"

namespace tensorloupe {
std::optional<FixedArray> fixed_array(const TypePtr& type) {
  const TypeInfo& info = type->info();
  if (info.kind == TypeKind::Array && info.length) return FixedArray{item_type(type), *info.length};
  if (template_name(info.name) != "std::array") return std::nullopt;
  const std::optional<std::int64_t> length = integer_argument(info.name, 1);
  TypePtr element = type->first_template_argument();
  if (!length || !element) return std::nullopt;
  return FixedArray{std::move(element), *length};
}

const Member* open_end_of(const TypePtr& record) {
  const std::vector<Member>& members = record->members();
  if (members.size() < 2) return nullptr;
  const TypeInfo& last = members.back().type->info();
  return last.kind == TypeKind::Array && last.length.value_or(0) <= 1 ? &members.back() : nullptr;
}

TypePtr innermost_type(TypePtr type) {
  if (type->info().kind == TypeKind::Array) return innermost_type(item_type(type));
  const std::optional<FixedArray> nested = fixed_array(type);
  return nested ? innermost_type(nested->element) : std::move(type);
}

TypePtr innermost_array(const TypePtr& type) {
  const std::optional<FixedArray> level = fixed_array(type);
  if (!level) return nullptr;
  const TypePtr inner = innermost_array(level->element);
  return inner ? inner : type;
}

bool has_padded_rows(const TypePtr& type) {
  const TypePtr row = innermost_array(type);
  const auto element = row && row->target() ? element_type_of(row->target()) : std::nullopt;
  return element && row->info().byte_size > row->info().length.value_or(0) * element->dtype->byte_size;
}

Shape packed_strides(const Shape& shape, Order order) {
  try {
    return strides_of(packed_axes(shape, 1, order));
  } catch (const Error&) {
    return shape;
  }
}

Sequence read_elements(const Value& container, const Value& first, std::int64_t length) {
  const std::int64_t stride = size_of(first.type(), first.program()->machine());
  if (length < 0 || (stride != 0 && length > INT64_MAX / stride)) {
    throw invalid_object(container, "its length would be " + std::to_string(length));
  }
  return {first, length, stride};
}

std::optional<Tensor> as_tensor(const Sequence& sequence) {
  return element_type_of(innermost_type(sequence.first.type())) ? as_tensor_of_items(sequence) : std::nullopt;
}

Reading read_c_array(const Value& array) {
  const Value first = array.part(item_type(array.type()), 0);
  const std::optional<std::int64_t> length = array.info().length;
  if (!length) return Pointer{first};
  return read_elements(array, first, *length);
}

Reading read_from_pointer(const Value& container, const Value& data, std::int64_t length) {
  const Address address = data.pointer();
  if (address.is_null() && length != 0) throw invalid_object(container, "it has a length but no data");
  return read_elements(container, Value(data.type()->target(), data.scope(), address), length);
}

std::int64_t count_between(const Value& container, const Value& begin, const Value& end) {
  const Address from = begin.pointer();
  const Address to = end.pointer();
  const auto size = static_cast<std::uint64_t>(size_of(begin.type()->target(), begin.program()->machine()));
  if (to < from || to.value - from.value > INT64_MAX / 8)
    throw invalid_object(container, "its start and end do not belong together");
  if (size == 0 || (to.value - from.value) % size != 0)
    throw invalid_object(container, "it ends inside an element");
  return static_cast<std::int64_t>((to.value - from.value) / size);
}

Reading read_array_ref(const Value& array) {
  const std::int64_t word = array.program()->machine().pointer_size;
  const Value data = is_only_declared(array) ? pointer_in(array, 0) : array.member({"Data", "data_"});
  const Value length =
      is_only_declared(array) ? array.part(integer_type(word), word) : array.member({"Length", "length_"});
  return read_elements(array, Value(data.type()->target(), array.scope(), data.pointer()), length.integer());
}

}  // namespace tensorloupe
