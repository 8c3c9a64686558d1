// std::tuple and std::variant, whose types only their members tell. Checked on libstdc++ 12 and libc++ 19.
//
//            libstdc++                                  libc++
//   tuple    a base _Head_base<I, T> for each element   __base_, with a base __tuple_leaf<I, T> for each
//   variant  _M_index, _M_u.{_M_first,_M_rest}          __impl_.{__index,__data.{__head.__value,__tail}}
#include <map>

#include "core/adapters/kit/checked_tensor.h"
#include "core/adapters/kit/type_name.h"
#include "core/libraries/standard/library.h"

namespace tensorloupe {
namespace {

// By index, with offsets from the start of the tuple. One that takes no room may be missing.
void add_elements(const TypePtr& part, std::int64_t offset, std::map<std::int64_t, Member>& elements) {
  const std::string name = template_name(part->info().name);
  const std::optional<std::int64_t> index = name == "std::_Head_base" || name == "std::__tuple_leaf"
                                                ? integer_argument(part->info().name, 0)
                                                : std::nullopt;
  for (const Member& member : part->members()) {
    if (!member.byte_offset) continue;
    if (!index) add_elements(member.type, offset + *member.byte_offset, elements);
    if (index && !member.is_base) elements[*index] = {member.name, offset + *member.byte_offset, member.type};
  }
}

std::map<std::int64_t, Member> elements_of(const TypePtr& tuple) {
  std::map<std::int64_t, Member> elements;
  add_elements(tuple, 0, elements);
  return elements;
}

std::vector<TypePtr> tuple_element_types(const TypePtr& tuple) {
  return mapped(elements_of(tuple), [](const auto& element) { return element.second.type; });
}

void each_of_tuple(const Value& tuple, const PartVisitor& visit) {
  for (const auto& [index, element] : elements_of(tuple.type())) {
    if (!visit(index, tuple.part(element))) return;
  }
}

TypePtr member_type(const TypePtr& record, std::initializer_list<std::string_view> names) {
  for (const Member& member : record ? record->members() : std::vector<Member>()) {
    if (std::ranges::count(names, member.name) != 0) return member.type;
    if (TypePtr inherited = member.is_base ? member_type(member.type, names) : nullptr) return inherited;
  }
  return nullptr;
}

// Each is the first member of a union whose second has the rest.
std::vector<TypePtr> alternatives_of(const TypePtr& variant) {
  const TypePtr inner = member_type(variant, {"__impl_", "__impl"});
  std::vector<TypePtr> types;
  for (TypePtr rest = member_type(inner ? inner : variant, {"_M_u", "__data"});
       const TypePtr first = member_type(rest, {"_M_first", "__head"});
       rest = member_type(rest, {"_M_rest", "__tail"})) {
    if (!types.emplace_back(inner ? member_type(first, {"__value"}) : first->first_template_argument()))
      return {};
  }
  return types;
}

}  // namespace

Reading read_variant(const Value& variant) {
  const std::vector<TypePtr> types = alternatives_of(variant.type());
  if (types.empty()) throw unknown_layout(variant, "alternatives");
  const Value holder = variant.find_member("_M_u") ? variant : variant.member({"__impl_", "__impl"});
  const Value field = holder.member({"_M_index", "__index"});
  const std::int64_t index = field.integer();
  if (index >= 0 && index < std::ssize(types)) return holder.member({"_M_u", "__data"}).part(types[index], 0);
  if (field.home()->read_signed(field.address(), field.info().byte_size.value_or(1)) != -1)
    throw invalid_object(variant, "its index would be " + std::to_string(index));
  throw Error(ErrorKind::Empty, "the variant has no value", "stop after it has been set")
      .knowing("valueless");
}

std::vector<CollectionClass> std_variadic_collections() {
  return {{"std::tuple", tuple_element_types, each_of_tuple}, {"std::variant", alternatives_of}};
}

}  // namespace tensorloupe
