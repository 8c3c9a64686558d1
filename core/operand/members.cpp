#include "core/operand/members.h"

#include "core/adapters/collections.h"
#include "core/adapters/kit/fields.h"
#include "core/adapters/kit/rtti.h"
#include "core/adapters/kit/type_name.h"
#include "core/tensor/slice.h"

namespace tensorloupe {

Value seen_through(Value value) {
  // A class that derives from a smart pointer to itself could lead on for ever.
  constexpr int kMaxHops = 16;
  for (int hop = 0; hop < kMaxHops; ++hop) {
    const std::optional<Value> held = dereference(value);
    if (!held) break;
    value = held->without_reference();
  }
  return value;
}

std::optional<Value> member_named(const Value& object, std::string_view name) {
  if (const auto member = object.find_member(name)) return member->within(object);
  const std::optional<Value> whole = at_dynamic_type(object);
  const std::optional<Value> member = whole ? whole->find_member(name) : std::nullopt;
  return whole && member ? std::optional(member->within(*whole)) : std::nullopt;
}

std::optional<Value> part_named(const Value& value, std::string_view name) {
  if (const auto member = value.find_member(name)) return member->without_reference().within(value);
  const Value object = seen_through(value);
  if (const auto member = member_named(object, name)) return member->without_reference();
  const std::optional<KeyedParts> parts = parts_of(object);
  return parts && parts->model != nullptr ? parts->find(std::string(name)) : std::nullopt;
}

std::optional<Row> row_in_c(const Value& value) {
  const std::string& name = value.info().name;
  const bool is_text = template_name(name) == "std::basic_string" && template_arguments(name).at(0) == "char";
  const TypePtr character =
      is_text && value.home() == value.program() ? value.scope().symbols->find_type("char") : nullptr;
  if (!character) return row_of(value);
  const Range text = std_string_in(value);
  return Row{{character, value.scope(), text.begin}, text.size};
}

std::int64_t index_in_sequence(std::int64_t index, std::int64_t length) {
  return checked_index(index, length, "a sequence of length " + std::to_string(length));
}

}  // namespace tensorloupe
