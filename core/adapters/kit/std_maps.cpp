#include "core/adapters/kit/std_maps.h"

#include <fmt/core.h>

#include <unordered_set>

#include "core/adapters/kit/checked_tensor.h"
#include "core/adapters/kit/fields.h"
#include "core/adapters/kit/type_name.h"
#include "core/base/cancellation.h"

namespace tensorloupe {
namespace {

constexpr std::size_t kMaxEntries = 1 << 20;

// Only the type of the allocator, somewhere among the members, names that of a node.
TypePtr node_type_in(const TypePtr& type, int depth) {
  if (type->info().kind != TypeKind::Record || depth == 0) return nullptr;
  if (TypePtr argument = type->first_template_argument()) {
    const std::string name = template_name(argument->info().name);
    if (name == "std::_Rb_tree_node" || name == "std::__detail::_Hash_node" || name == "std::__tree_node" ||
        name == "std::__hash_node")
      return argument;
  }
  for (const Member& member : type->members()) {
    if (TypePtr found = node_type_in(member.type, depth - 1)) return found;
  }
  return nullptr;
}

TypePtr node_type(const TypePtr& map) {
  const std::string name = template_name(map->info().name);
  return name == "std::map" || name == "std::unordered_map" ? node_type_in(map, 7) : nullptr;
}

// libc++ wraps the pair in a class of its own.
TypePtr pair_in(const TypePtr& node) {
  TypePtr value = node->first_template_argument();
  if (!value || template_name(value->info().name) == "std::pair") return value;
  return value->members().size() == 1 ? value->members().front().type : nullptr;
}

bool is_string(const TypePtr& type) {
  return template_name(type->info().name) == "std::basic_string" &&
         type->info().name.find("basic_string<char,") != std::string::npos;
}

MapKey key_of(const Value& key) {
  if (!is_string(key.type())) return key.integer();
  return own_name_in(*key.home(), std_string_at(*key.home(), key.address()));
}

// libc++ keeps the first link at the start of a member.
Address first_node(const Value& map) {
  if (const auto tree = map.find_member("_M_t"))
    return tree->member("_M_impl").member("_M_header").member("_M_parent").pointer();
  if (const auto table = map.find_member("_M_h"))
    return table->member("_M_before_begin").member("_M_nxt").pointer();
  const Value link =
      map.member({"__tree_", "__table_"}).member({"__pair1_", "__end_node_", "__first_node_", "__p1_"});
  return link.home()->read_pointer(link.address());
}

}  // namespace

TypePtr map_entry_type(const TypePtr& type) {
  const TypePtr node = node_type(type);
  const TypePtr key = node && node->info().byte_size ? type->first_template_argument() : nullptr;
  const bool is_known = key && (key->info().kind == TypeKind::Signed ||
                                key->info().kind == TypeKind::Unsigned || is_string(key));
  return is_known ? pair_in(node) : nullptr;
}

void for_each_entry(const Value& map,
                    const std::function<bool(const MapKey& key, const Value& value)>& on_entry) {
  const TypePtr type = node_type(map.type());
  const TypePtr pair = pair_in(type);
  const auto link = [](const Value& node, std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) {
      if (const auto member = node.find_member(name)) return member->pointer();
    }
    return Address{};
  };
  std::unordered_set<std::uint64_t> seen;
  std::vector<Value> above;
  for (Address next = first_node(map); !next.is_null() || !above.empty();) {
    poll_cancellation();
    if (!next.is_null()) {
      if (!seen.insert(next.value).second) throw invalid_object(map, "its nodes form a ring");
      if (seen.size() > kMaxEntries)
        throw Error(ErrorKind::Limit, fmt::format("the map has more than {} entries", kMaxEntries),
                    "name the value itself");
      next = link(above.emplace_back(type, map.scope(), next), {"_M_left", "__left_"});
      continue;
    }
    const Value node = above.back();
    above.pop_back();
    const Value entry = node.member({"_M_storage", "__value_"}).part(pair, 0);
    if (!on_entry(key_of(entry.member("first")), entry.member("second"))) return;
    next = link(node, {"_M_right", "__right_", "_M_nxt", "__next_"});
  }
}

std::string key_text(const MapKey& key) {
  const auto* text = std::get_if<std::string>(&key);
  return text != nullptr ? '"' + *text + '"' : std::to_string(std::get<std::int64_t>(key));
}

}  // namespace tensorloupe
