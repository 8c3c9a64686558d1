#pragma once

#include "core/adapters/registry.h"

// What `.`, `->` and `[]` reach. A search names an object only by what leads here to that same object.
namespace tensorloupe {

// The object behind all its pointers and wrappers.
Value seen_through(Value value);

// A member of the object, as C++ finds it; or else of its dynamic type.
std::optional<Value> member_named(const Value& object, std::string_view name);

// That, or else a part that the object has registered under the name. Pointers and wrappers that have no such
// member are seen through.
std::optional<Value> part_named(const Value& value, std::string_view name);

// `row_of`, which also knows the characters of a string.
std::optional<Row> row_in_c(const Value& value);

// A negative one counts from the end. Throws if it is out of range.
std::int64_t index_in_sequence(std::int64_t index, std::int64_t length);

}  // namespace tensorloupe
