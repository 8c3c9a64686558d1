// The containers that keep each element in a node. Checked on libstdc++ 12 and libc++ 19.
//
//                       libstdc++                                    libc++
//   map, set            _M_t._M_impl.{_M_header,_M_node_count}       __tree_.{__pair1_,__pair3_}
//   the unordered ones  _M_h.{_M_before_begin,_M_element_count}      __table_.{__p1_,__p2_}
//   list                _M_impl._M_node, where its ring closes       __end_, __size_alloc_
//   forward_list        _M_impl._M_head                              __before_begin_
#include <fmt/core.h>

#include <unordered_set>

#include "core/adapters/kit/fields.h"
#include "core/adapters/kit/type_name.h"
#include "core/base/cancellation.h"
#include "core/libraries/standard/library.h"

namespace tensorloupe {
namespace {

constexpr std::size_t kMaxEntries = 1 << 20;

// Only the type of the allocator, somewhere among the members, names that of a node.
TypePtr node_type_in(const TypePtr& type, int depth = 7) {
  constexpr auto kNodes = std::to_array<std::string_view>(
      {"std::_Rb_tree_node", "std::__detail::_Hash_node", "std::_List_node", "std::_Fwd_list_node",
       "std::__tree_node", "std::__hash_node", "std::__list_node", "std::__forward_list_node"});
  if (type->info().kind != TypeKind::Record || depth == 0) return nullptr;
  TypePtr argument =
      template_name(type->info().name).ends_with("allocator") ? type->first_template_argument() : nullptr;
  if (argument && std::ranges::count(kNodes, template_name(argument->info().name)) != 0) return argument;
  for (const Member& member : type->members()) {
    if (TypePtr found = node_type_in(member.type, depth - 1)) return found;
  }
  return nullptr;
}

// libc++ wraps a map's pair in a class of its own.
TypePtr element_in(const TypePtr& node) {
  TypePtr value = node && node->info().byte_size ? node->first_template_argument() : nullptr;
  const std::string name = value ? template_name(value->info().name) : "";
  if (name != "std::__value_type" && name != "std::__hash_value_type") return value;
  return value->members().size() == 1 ? value->members().front().type : nullptr;
}

std::vector<TypePtr> element_types(const TypePtr& container) {
  const TypePtr element = element_in(node_type_in(container));
  return element ? std::vector{element} : std::vector<TypePtr>();
}

bool is_string(const TypePtr& type) {
  return template_name(type->info().name) == "std::basic_string" &&
         type->info().name.find("basic_string<char,") != std::string::npos;
}

bool has_plain_keys(const TypePtr& map) {
  const TypePtr key = map->first_template_argument();
  return key &&
         (key->info().kind == TypeKind::Signed || key->info().kind == TypeKind::Unsigned || is_string(key));
}

MapKey key_of(const Value& key) {
  constexpr std::int64_t kLongestKey = 4096;
  if (!is_string(key.type())) return key.integer();
  const Range text = std_string_in(key);
  if (text.size > kLongestKey)
    throw Error(ErrorKind::Limit, fmt::format("a key has over {} bytes", kLongestKey),
                "name the value itself");
  std::string bytes(text.size, '\0');
  key.home()->read_exactly(text.begin, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

struct Links {
  Address first;
  Address end;  // What the last node points to.
  std::optional<std::uint64_t> count;
};

// libc++ keeps a link or a count at the start of a pair with an allocator or the like.
Links links_of(const Value& container) {
  const auto word = [](const Value& member) { return member.home()->read_pointer(member.address()); };
  if (const auto tree = container.find_member("_M_t")) {
    const Value header = tree->member("_M_impl");
    return {
        word(header.member("_M_header").member("_M_parent")), {}, word(header.member("_M_node_count")).value};
  }
  if (const auto table = container.find_member("_M_h"))
    return {word(table->member("_M_before_begin")), {}, word(table->member("_M_element_count")).value};
  if (const auto tree = container.find_member("__tree_"))
    return {word(tree->member({"__pair1_", "__end_node_"})),
            {},
            word(tree->member({"__pair3_", "__size_"})).value};
  if (const auto table = container.find_member("__table_"))
    return {
        word(table->member({"__p1_", "__first_node_"})), {}, word(table->member({"__p2_", "__size_"})).value};
  const Value list = container.find_member("_M_impl").value_or(container);
  if (template_name(container.info().name) == "std::forward_list")
    return {word(list.member({"_M_head", "__before_begin_"}))};
  const Value ring = list.member({"_M_node", "__end_"});
  if (ring.home() != ring.program()) throw Fault{ring.address(), Fault::Reason::OptimizedOut}.error();
  return {word(ring.member({"_M_next", "__next_"})), ring.address(),
          word(list.find_member("__end_") ? list.member({"__size_alloc_", "__size_"})
                                          : ring.member({"_M_size", "_M_data"}))
              .value};
}

// In the container's own order, by position.
void each_element(const Value& container, const PartVisitor& visit) {
  const TypePtr type = node_type_in(container.type());
  const TypePtr element = element_in(type);
  const Links links = links_of(container);
  std::unordered_set<std::uint64_t> seen;
  std::vector<Value> above;
  std::int64_t position = 0;
  for (Address next = links.first; next != links.end || !above.empty();) {
    poll_cancellation();
    if (next != links.end) {
      if (!seen.insert(next.value).second) throw invalid_object(container, "its nodes form a ring");
      if (links.count && seen.size() > *links.count)
        throw invalid_object(container, "it has more nodes than its size");
      if (seen.size() > kMaxEntries)
        throw Error(ErrorKind::Limit, fmt::format("it has more than {} entries", kMaxEntries),
                    "name the value itself");
      const Value& node = above.emplace_back(type, container.scope(), next);
      const std::optional<Value> left =
          node.find_member("_M_left") ? node.find_member("_M_left") : node.find_member("__left_");
      next = left ? left->pointer() : links.end;
      continue;
    }
    const Value node = above.back();
    above.pop_back();
    if (!visit(position++, node.member({"_M_storage", "__value_"}).part(element, 0))) return;
    next = node.member({"_M_right", "__right_", "_M_nxt", "_M_next", "__next_"}).pointer();
  }
  if (links.count && seen.size() != *links.count)
    throw invalid_object(container, "it has fewer nodes than its size");
}

void each_of_map(const Value& map, const PartVisitor& visit) {
  if (!has_plain_keys(map.type())) return each_element(map, visit);
  each_element(map, [&](const MapKey& /*position*/, const Value& entry) {
    return visit(key_of(entry.member("first")), entry.member("second"));
  });
}

}  // namespace

std::vector<CollectionClass> std_node_collections() {
  std::vector<CollectionClass> all{{"std::map", element_types, each_of_map, has_plain_keys},
                                   {"std::unordered_map", element_types, each_of_map, has_plain_keys}};
  for (const char* name : {"std::multimap", "std::unordered_multimap", "std::set", "std::multiset",
                           "std::unordered_set", "std::unordered_multiset", "std::list", "std::forward_list"})
    all.push_back({name, element_types, each_element});
  return all;
}

}  // namespace tensorloupe
