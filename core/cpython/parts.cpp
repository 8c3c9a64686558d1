#include "core/cpython/parts.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/cpython/names.h"
#include "core/syntax/syntax.h"

namespace tensorloupe::python {
namespace {

// After its header, a set has its fill, its length, a mask, and a table of keys with their hashes.
void each_of_set(const Object& set, const std::function<bool(Address)>& visit) {
  constexpr std::int64_t kLargestTable = 1 << 16;
  const std::int64_t mask = set.integer(8) == 0 ? -1 : set.integer(16);
  if (mask >= kLargestTable) throw unexpected_layout("set");
  for (std::int64_t i = 0; i <= mask; ++i) {
    if (!visit(set.memory().read_pointer(set.pointer(24) + (16 * i)))) return;
  }
}

}  // namespace

const std::vector<PartReader::Shared>& PartReader::shared_in(const Object& base) {
  if (const auto known = bases_.find(base.address()); known != bases_.end()) return known->second;
  std::vector<Shared> all;
  for_each_slot(base, table_of_class(base), release_, [&](const Object& key, Address slot) {
    const Object value = base.other(base.memory().read_pointer(slot));
    if (!value.address().is_null()) all.push_back({text_of(key, release_), value, is_data_descriptor(value)});
    return true;
  });
  return bases_[base.address()] = std::move(all);
}

const PartReader::Class& PartReader::class_of(const Object& object) {
  const Address type = object.type().address();
  if (const auto known = classes_.find(type); known != classes_.end()) return known->second;
  const std::vector<std::string> names = object.class_names();
  const auto is_a = [&](std::string_view name) { return std::ranges::count(names, name) != 0; };
  Class found{.container = container_class_of(object),
              .is_dict = is_a("dict"),
              .is_set = is_a("set") || is_a("frozenset"),
              .is_deque = is_a("collections.deque")};
  for (const std::string& name : names)
    found.tensor = found.tensor != nullptr ? found.tensor : class_named(name);
  if (is_a("module") || is_a("type") || is_a("function")) return classes_[type] = std::move(found);

  for (const Object& base : bases_of(object)) {
    for (const auto& [name, value, is_descriptor] : shared_in(base)) {
      if (!found.names.insert(name).second) continue;
      if (name == "__getattribute__") found.has_hook = value.is_a("function");
      if (is_descriptor) found.descriptors.insert(name);
      if (is_descriptor && !name.starts_with("__") && is_slot(value)) found.slots.emplace_back(name, value);
    }
  }
  found.has_parts = found.is_dict || found.is_set || found.is_deque || object.items() ||
                    !found.slots.empty() || has_instance_dict(object);
  return classes_[type] = std::move(found);
}

std::optional<MapKey> PartReader::plain_key(const Object& key) const {
  const std::string text = text_of(key, release_);
  if (key.type().name() == "str")
    return Lookup(release_, text).is_the_key(key) ? std::optional<MapKey>(text) : std::nullopt;
  const std::optional<std::int64_t> number = integer_in(key, release_);
  return number ? std::optional<MapKey>(*number) : std::nullopt;
}

void PartReader::for_each(const Object& owner, const std::function<bool(const Part&)>& visit) {
  const Class& known = class_of(owner);
  if (!known.has_parts) return;
  bool goes_on = true;
  const auto add = [&](Address object, const std::string& step, Address key = {},
                       bool is_registered = false) {
    if (goes_on && !object.is_null()) goes_on = visit({owner.other(object), step, key, is_registered});
    return goes_on;
  };
  const auto each_entry = [&](Table table, const std::function<void(const Object&, Address)>& on_entry) {
    for_each_slot(owner, table, release_, [&](const Object& key, Address slot) {
      if (const Address value = owner.memory().read_pointer(slot); !value.is_null()) on_entry(key, value);
      return goes_on;
    });
  };
  const auto dotted = [&](const std::string& name, const std::set<std::string>& hiders) {
    return known.has_hook || !is_identifier(name) || hiders.contains(name) ? "" : "." + name;
  };
  std::vector<std::pair<std::string, Address>> attributes;
  each_entry(table_of_instance(owner, release_), [&](const Object& key, Address value) {
    if (std::string name = text_of(key, release_); !name.starts_with("__"))
      attributes.emplace_back(std::move(name), value);
  });
  const auto attribute = [&](const std::string& name) {
    return std::ranges::find(attributes, name, [](const auto& entry) { return entry.first; });
  };

  for (const std::string& table :
       known.container != nullptr ? known.container->dicts : std::vector<std::string>()) {
    const auto entry = attribute(table);
    if (entry == attributes.end() || !class_of(owner.other(entry->second)).is_dict) continue;
    const Object dict = owner.other(entry->second);
    attributes.erase(entry);
    std::int64_t position = 0;
    for_each_in_order(dict, release_, [&](const Object& key, Address value) {
      const std::string name = text_of(key, release_);
      std::string step = attribute(name) == attributes.end() ? dotted(name, known.names) : "";
      if (step.empty()) step = fmt::format("[{}]", name == std::to_string(position) ? name : key_text(name));
      ++position;
      return add(value, step, {}, true);
    });
  }
  for (const auto& [name, descriptor] : known.slots) add(in_slot(descriptor, owner), dotted(name, {}));
  if (known.is_dict) {
    each_entry(table_of_dict(owner), [&](const Object& key, Address value) {
      const std::optional<MapKey> plain = plain_key(key);
      add(value, plain ? fmt::format("[{}]", key_text(*plain)) : "", plain ? Address{} : key.address());
    });
  }
  const Object::Items items = owner.items().value_or(Object::Items{});
  for (std::int64_t i = 0; i < items.count && goes_on; ++i)
    add(owner.memory().read_pointer(items.first + (8 * i)), fmt::format("[{}]", i));
  if (known.is_set) each_of_set(owner, [&](Address item) { return add(item, ""); });
  for (const auto& [name, value] : attributes) add(value, dotted(name, known.descriptors));
  if (known.is_deque && owner.integer(0) != 0) throw unexpected_layout("deque");
}

}  // namespace tensorloupe::python
