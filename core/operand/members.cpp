#include "core/operand/members.h"

#include "core/adapters/collections.h"
#include "core/adapters/kit/rtti.h"
#include "core/adapters/registry.h"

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

}  // namespace tensorloupe
