#pragma once

#include <functional>
#include <variant>

#include "core/target/value.h"

// Objects whose parts are found by a key or a position, and not at a stride. Their own `operator[]` would run
// code, and a map's would add the key.
namespace tensorloupe {

using MapKey = std::variant<std::int64_t, std::string>;

// It is called for each part, until it returns false.
using PartVisitor = std::function<bool(const MapKey& key, const Value& part)>;

// A class that is known by its name, such as std::map.
struct CollectionClass {
  std::string_view name;  // As `template_name` gives it.

  // Empty where the debug info does not describe the parts.
  std::vector<TypePtr> (*part_types)(const TypePtr& type);

  // Null for a wrapper of one of those types, which has an adapter.
  void (*for_each)(const Value& object, const PartVisitor& visit) = nullptr;

  // Null if its keys are always positions.
  bool (*has_keys)(const TypePtr& type) = nullptr;
};

// A polymorphic base with which an object registers its parts under names. It is known by RTTI, and so needs
// no debug info. The subclasses in its own namespace register all that they have.
struct ModelClass {
  std::string_view name;
  void (*for_each)(const Value& base, const PartVisitor& visit);
};

// Null unless the type is a collection whose parts the debug info describes.
const CollectionClass* collection_of(const TypePtr& type);

struct KeyedParts {
  std::function<void(const PartVisitor&)> for_each;
  bool has_keys = true;
  const ModelClass* model = nullptr;  // Then `.name` finds a part too.

  std::optional<Value> find(const MapKey& key) const;
};
std::optional<KeyedParts> parts_of(const Value& object);

// As it stands in brackets: one printable line. `key_in` undoes that for a string, in quotes of either kind.
std::string key_text(const MapKey& key);
std::string key_in(std::string_view quoted);

}  // namespace tensorloupe
