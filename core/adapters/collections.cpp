#include "core/adapters/collections.h"

#include <algorithm>
#include <charconv>

#include "core/adapters/kit/declared.h"
#include "core/adapters/kit/rtti.h"
#include "core/adapters/kit/type_name.h"
#include "core/adapters/library.h"
#include "core/base/text.h"
#include "core/syntax/syntax.h"

namespace tensorloupe {

const CollectionClass* collection_of(const TypePtr& type) {
  if (type->info().kind != TypeKind::Record) return nullptr;
  const auto& all = from_libraries<&Library::collections>();
  const auto found = std::ranges::find(all, template_name(type->info().name), &CollectionClass::name);
  return found == all.end() || found->part_types(type).empty() ? nullptr : &*found;
}

std::optional<Value> KeyedParts::find(const MapKey& key) const {
  std::optional<Value> found;
  for_each([&](const MapKey& candidate, const Value& part) {
    if (candidate == key) found = part;
    return !found;
  });
  return found;
}

std::optional<KeyedParts> parts_of(const Value& object) {
  if (const CollectionClass* known = collection_of(object.type());
      known != nullptr && known->for_each != nullptr) {
    return KeyedParts{[=](const PartVisitor& visit) { known->for_each(object, visit); },
                      known->has_keys != nullptr && known->has_keys(object.type())};
  }
  const std::optional<Hierarchy> hierarchy = hierarchy_of(object);
  if (!hierarchy) return std::nullopt;
  for (const ModelClass& model : from_libraries<&Library::model_classes>()) {
    if (const std::optional<Address> address = hierarchy->find(model.name)) {
      const Value base(declared_type(std::string(model.name)), object.scope(), *address);
      return KeyedParts{[base, &model](const PartVisitor& visit) { model.for_each(base, visit); }, true,
                        &model};
    }
  }
  return std::nullopt;
}

std::string key_text(const MapKey& key) {
  const auto* text = std::get_if<std::string>(&key);
  return text != nullptr ? printable(quoted_value(*text)) : std::to_string(std::get<std::int64_t>(key));
}

std::string key_in(std::string_view quoted) {
  const std::string_view text = quoted.substr(1, quoted.size() - 2);
  std::string key;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view escape = text[at] == '\\' ? text.substr(at + 1, 3) : "";
    std::uint8_t byte = 0;
    if (escape.size() == 3 && escape.starts_with('x') &&
        std::from_chars(&escape[1], std::to_address(escape.end()), byte, 16).ptr ==
            std::to_address(escape.end())) {
      key += static_cast<char>(byte);
      at += 3;
    } else {
      key += text[escape.find_first_of("\\\"'") == 0 ? ++at : at];
    }
  }
  return key;
}

}  // namespace tensorloupe
