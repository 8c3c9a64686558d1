#pragma once

#include <functional>
#include <variant>

#include "core/target/value.h"

// std::map and std::unordered_map, from libstdc++ and libc++. Their own `operator[]` would add the key.
namespace tensorloupe {

using MapKey = std::variant<std::int64_t, std::string>;

// The std::pair of each entry. Null unless the type is such a map, with integers or strings for keys, and
// the debug info has its nodes.
TypePtr map_entry_type(const TypePtr& type);

// Calls `on_entry` until that returns false.
void for_each_entry(const Value& map,
                    const std::function<bool(const MapKey& key, const Value& value)>& on_entry);

// As it stands in brackets.
std::string key_text(const MapKey& key);

}  // namespace tensorloupe
