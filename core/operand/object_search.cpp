#include "core/operand/object_search.h"

#include <fmt/core.h>

#include <ranges>

#include "core/adapters/kit/arrays.h"
#include "core/adapters/kit/declared.h"
#include "core/adapters/kit/each_member.h"
#include "core/adapters/kit/nested.h"
#include "core/adapters/kit/rtti.h"
#include "core/adapters/kit/structs.h"
#include "core/adapters/kit/type_name.h"
#include "core/adapters/own_types/guess.h"
#include "core/adapters/own_types/named_tensors.h"
#include "core/base/text.h"
#include "core/operand/members.h"
#include "core/operand/resolve.h"

namespace tensorloupe {
namespace {

constexpr int kMaxObjectNesting = 32;

// Bare pointers among members may lead through the whole program.
constexpr std::int64_t kMaxBasePointers = 1024;

// A larger struct is no point or vector, and a shorter list may well be a model's layers.
constexpr std::int64_t kMaxSmallStruct = 1024;
constexpr std::int64_t kMostListedApart = 64;

std::optional<Tensor> unless_ragged(const Sequence& rows) {
  try {
    return as_nested_tensor(rows);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::NotATensor) throw;
    return std::nullopt;
  }
}

// In a path, each bare pointer on the way to a container takes an index of its own.
std::string pointer_indices(Value value) {
  std::string indices;
  for (int hop = 0; hop < kMaxSearchDepth; ++hop) {
    if (value.info().kind == TypeKind::Pointer) indices += "[0]";
    const std::optional<Value> held = dereference(value);
    if (!held) break;
    value = *held;
  }
  return indices;
}

// The same for two handles of one tensor, and for all the ways to one polymorphic object.
Address identity_of(const Value& value) {
  Address identity = value.address();
  attempt([&] {
    const Value object = seen_through(value.without_reference());
    const Machine& machine = object.program()->machine();
    if (const std::optional<Hierarchy> hierarchy = hierarchy_of(object)) {
      identity = hierarchy->address();
    } else if (has_adapter(object.type()) && size_of(object.type(), machine) == machine.pointer_size) {
      identity = object.home()->read_pointer(object.address());
    }
  });
  return identity;
}

bool is_undefined(const Value& value, Part part) {
  try {
    recognize(value, part);
  } catch (const Error& error) {
    return error.kind() == ErrorKind::Undefined || error.kind() == ErrorKind::Usage;
  }
  return false;
}

bool is_in_namespace_of(std::string_view class_name, const ModelClass& model) {
  return class_name.starts_with(model.name.substr(0, model.name.rfind(':') + 1));
}

}  // namespace

ObjectSearch::Name ObjectSearch::Name::with_key(const MapKey& key) const {
  const std::string subscript = fmt::format("[{}]", key_text(key));
  return {operand + subscript, path + subscript};
}

void ObjectSearch::add_variable(const std::string& name, const TypePtr& type, const Find& find) {
  search(type, find, {name, name}, 0);
}

void ObjectSearch::note_unsearched(const TypePtr& type, const Find& find, const std::string& name,
                                   int depth) {
  if (!declared_.may_hide_numbers(type)) return;
  try {
    const Value value = find().without_reference();
    const bool is_pointer = value.info().kind == TypeKind::Pointer;
    if (is_pointer && value.pointer().is_null()) return;
    // The members of `this` are in scope.
    const Value object = is_pointer && name == "this" ? value.pointee() : value;
    if (object.info().kind == TypeKind::Record && object.info().byte_size && !is_opaque(object.type()) &&
        !has_adapter(object.type()) && depth < kMaxSearchDepth) {
      return visit_members(object, {object, name + (is_pointer ? "->" : ".")}, depth);
    }
    const std::optional<Reading> reading = has_adapter(object.type()) ? recognize(object) : std::nullopt;
    if (const auto* items = reading ? std::get_if<Sequence>(&*reading) : nullptr; items && items->length == 0)
      return;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::Uninitialized) return;
  }
  found_.note_unsearched(name);
}

// Where only a subclass could hold tensors, a failure is no tensor's, and gets no row.
void ObjectSearch::search(const TypePtr& type, const Find& find, const Name& name, int depth,
                          bool is_followed) {
  if (is_followed && declared_.may_hold_tensors(type)) {
    return found_.add_or_report(name.operand, [&] {
      std::optional<Value> value;
      try {
        value = find();
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::Uninitialized) throw;
        return found_.add_without_values(name.operand, error);
      }
      visit(*value, name, depth);
    });
  }
  if (is_followed ? with_subclasses_.may_hold_tensors(type) : may_be_polymorphic(type->target())) {
    try {
      const Value value = find();
      if (is_followed || (++pointers_followed_ <= kMaxBasePointers && hierarchy_of(value.pointee())))
        return visit(value, name, depth);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Null && error.kind() != ErrorKind::Empty &&
          error.kind() != ErrorKind::Uninitialized)
        found_.note_unsearched(name.operand);
      return;
    }
  }
  note_unsearched(type, find, name.path, depth);
}

void ObjectSearch::visit(const Value& object, const Name& name, int depth) {
  if (found_.is_full()) return;
  if (depth > kMaxObjectNesting) throw Error(ErrorKind::Limit, "not searched: nested too deep", "");
  const Value value = object.without_reference();
  if (const std::optional<Reading> reading = recognize(value))
    return visit_reading(*reading, value, name, depth);
  visit_object(value, name, depth);
}

void ObjectSearch::visit_tensor(const Tensor& tensor, const Value& value, const std::string& name) {
  found_.add_or_report(name, [&] {
    found_.add(
        open_tensor(name, value.info().declared_name, lists_entered_ == 0 ? with_doubt(tensor) : tensor));
  });
  if (!found_.takes_gradients || is_undefined(value, Part::Gradient)) return;
  found_.add_or_report(name + " --grad", [&] {
    const std::optional<Reading> reading = recognize(value, Part::Gradient);
    if (const auto* gradient = reading ? std::get_if<Tensor>(&*reading) : nullptr)
      found_.add(open_tensor(name + " --grad", value.info().declared_name, *gradient));
  });
}

void ObjectSearch::visit_reading(const Reading& reading, const Value& value, const Name& name, int depth) {
  if (const auto* tensor = std::get_if<Tensor>(&reading)) {
    visit_tensor(*tensor, value, name.operand);
  } else if (const auto* untyped = std::get_if<Untyped>(&reading)) {
    throw Error(untyped->reason);
  } else if (const auto* list = std::get_if<List>(&reading)) {
    const std::vector<std::string> keys =
        list->is_listed_by_name ? list->names() : std::vector<std::string>();
    for (std::int64_t i = 0; i < list->length && !found_.is_full(); ++i) {
      const std::size_t row = found_.rows().size();
      const Name own = name.with_key(keys.empty() ? MapKey(i) : MapKey(keys[i]));
      ++lists_entered_;
      found_.add_or_report(own.operand, [&] { visit(list->item(i), own, depth + 1); });
      --lists_entered_;
      auto* const added = list->note && found_.rows().size() > row
                              ? std::get_if<Listed::Measured>(&found_.rows()[row].state)
                              : nullptr;
      if (added != nullptr) attempt([&] { added->resolved.note = list->note(i); });
    }
    found_.remark(list->remark);
    if (!list->missing.empty())
      found_.note_unsearched(list->missing + " of " + name.operand, "it was not found");
  } else if (const auto* sequence = std::get_if<Sequence>(&reading)) {
    if (const std::optional<Tensor> whole = unless_ragged(*sequence))
      return visit_tensor(*whole, value, name.operand);
    const TypePtr& item = sequence->first.type();
    if (sequence->length == 0 || visit_as_columns(*sequence, value, name)) return;
    if (!with_subclasses_.may_hold_tensors(item) && !declared_.may_hide_numbers(item))
      return note_unsearched(value.type(), [&] { return value; }, name.path, depth);
    const Name row{name.operand, name.path + pointer_indices(value)};
    for (std::int64_t i = 0; i < sequence->length && !found_.is_full(); ++i)
      search(item, [&] { return sequence->item(i); }, row.with_key(i), depth + 1);
  } else if (const auto* pointer = std::get_if<Pointer>(&reading)) {
    const Value& first = pointer->first;
    if (first.info().kind != TypeKind::Record || element_type_of(first.type()))
      return found_.note_unsearched(name.operand);
    visit_object(value, name, depth);
  }
}

bool ObjectSearch::visit_as_columns(const Sequence& sequence, const Value& value, const Name& name) {
  const TypePtr item = innermost_type(sequence.first.type());
  if (item->info().byte_size > kMaxSmallStruct && with_subclasses_.may_hold_tensors(item) &&
      sequence.length <= kMostListedApart)
    return false;
  if (const auto layout = numbers_in(sequence.first.type(), value.scope());
      layout && layout->tensor_members <= 1) {
    visit_tensor(numbers_along(sequence.first, sequence.items().axes, *layout), value, name.operand);
    return true;
  }
  const SortedMembers members = sorted_members(item, value.scope());
  if ((!members.has_scalars && sequence.length <= kMostListedApart) ||
      std::ranges::any_of(members.others, [&](const TypePtr& other) {
        return with_subclasses_.may_hold_tensors(other) || declared_.may_hide_numbers(other);
      }))
    return false;
  const std::string prefix = name.path + (dereference(value) ? "->" : ".");
  for (const std::string& path : members.numbers) {
    std::optional<Value> column = seen_through(value);
    for (const auto step : std::views::split(path, '.'))
      column = column ? each_member(*column, std::string_view(step.begin(), step.end())) : column;
    const std::optional<Tensor> tensor =
        column ? as_tensor_of_items(std::get<Sequence>(read_each_member(*column))) : std::nullopt;
    tensor ? visit_tensor(*tensor, *column, prefix + path) : found_.note_unsearched(prefix + path);
  }
  for (const std::string& path : members.in_doubt)
    found_.note_unsearched(prefix + path,
                           "a member of a union may hold something else; tensor-stats reads it as it is");
  return true;
}

bool ObjectSearch::visit_as_tensor(const Value& object, const Value& value, const Name& name) {
  const std::optional<NumberLayout> layout = numbers_in(object.type(), object.scope());
  if (!layout || !layout->is_one_vector(object.info().byte_size.value_or(0))) return false;
  // A bare pointer may lead to any number of them.
  if (value.info().kind == TypeKind::Pointer && name.operand != "this") {
    found_.note_unsearched(name.operand);
  } else {
    visit_tensor(numbers_along(object, {}, *layout), object, (dereference(value) ? "*" : "") + name.operand);
  }
  return true;
}

void ObjectSearch::visit_object(const Value& value, const Name& name, int depth) {
  const Value object = seen_through(value);
  if (object.info().kind != TypeKind::Record) return;
  if (looks_like_tensor(object.type())) return visit_reading(read_by_guess(object), object, name, depth);

  // An int in brackets would count from a bare pointer.
  const std::string indexed = name.path + pointer_indices(value);
  const Name holder = indexed == name.path ? name : Name{indexed, indexed};
  const std::optional<KeyedParts> parts = parts_of(object);
  if (parts && parts->model == nullptr) {
    return parts->for_each([&](const MapKey& key, const Value& part) {
      const Name& owner = std::holds_alternative<std::string>(key) ? name : holder;
      search(part.type(), [&] { return part; }, owner.with_key(key), depth + 1);
      return !found_.is_full();
    });
  }
  if (visit_as_tensor(object, value, name)) return;
  const auto holds_tensors = [&](const Member& member) {
    return !member.name.empty() && declared_.may_hold_tensors(member.type);
  };
  if (has_coordinates(object.type()) && std::ranges::none_of(object.type()->members(), holds_tensors))
    found_.note_unsearched(name.operand,
                           "a struct of several kinds is no tensor, so have the debugger print it");
  if (is_opaque(object.type())) {
    if (may_have_numbers(object.type())) found_.note_unsearched(name.operand);
    return;
  }

  const std::optional<Hierarchy> hierarchy = hierarchy_of(object);
  if (hierarchy && !visited_.insert({hierarchy->address(), ""}).second) return;
  const std::string class_name = hierarchy ? hierarchy->class_name() : "";
  Owner owner{object, name.path + (dereference(value) ? "->" : "."), {}, parts ? parts->model : nullptr};
  if (parts) {
    found_.add_or_report(name.operand, [&] { visit_registered(*parts, owner, holder, depth); });
    if (is_in_namespace_of(class_name, *parts->model)) return;
  }
  const std::optional<Value> whole = hierarchy ? at_dynamic_type(object) : std::nullopt;
  if (whole && (has_adapter(whole->type()) || looks_like_tensor(whole->type())))
    return found_.add_or_report(name.operand, [&] { visit(*whole, name, depth); });
  visit_members(whole.value_or(object), owner, depth);
  const bool is_subclass =
      !class_name.empty() && template_name(class_name) != template_name(object.info().name);
  if (!whole && (is_subclass || is_only_declared(object))) found_.note_unsearched(name.operand);
}

// A member of the class hides a part of its name, and is then usually that part.
void ObjectSearch::visit_registered(const KeyedParts& parts, Owner& owner, const Name& name, int depth) {
  const std::optional<Value> whole = at_dynamic_type(owner.object);
  std::set<MapKey> keys;
  parts.for_each([&](const MapKey& key, const Value& part) {
    const auto* text = std::get_if<std::string>(&key);
    std::optional<Value> member = text != nullptr ? owner.object.find_member(*text) : std::nullopt;
    if (text != nullptr && !member && whole) member = whole->find_member(*text);
    const Address identity = identity_of(part);
    const bool is_dotted =
        text != nullptr && is_identifier(*text) && (!member || identity_of(*member) == identity);
    const Name own = is_dotted ? Name{owner.prefix + *text, owner.prefix + *text} : name.with_key(key);
    owner.registered.insert(identity);
    if (!keys.insert(key).second) {
      found_.note_unsearched("another " + own.operand);
    } else if (!is_undefined(part, Part::Values)) {
      found_.add_or_report(own.operand, [&] { visit(part, own, depth + 1); });
    }
    return !found_.is_full();
  });
}

void ObjectSearch::visit_members(const Value& record, const Owner& owner, int depth) {
  // Anonymous types share a name, and one may start another.
  const bool is_named = record.info().name.find_first_of("({") == std::string::npos;
  if (is_named && record.home() == record.program() &&
      !visited_.insert({record.address(), record.info().name}).second)
    return;
  for (const NamedTensor& tensor : named_tensors(record)) {
    const std::string name = owner.prefix + tensor.name;
    found_.add_or_report(name, [&] { visit(tensor.value, {name, name}, depth + 1); });
  }
  for (const Member& member : record.type()->members()) {
    const auto find = [&] { return record.part(member).within(record); };
    if (member.name.empty()) {
      // A base, or an anonymous struct or union.
      if (is_opaque(member.type) && collection_of(member.type) != nullptr &&
          declared_.may_hold_tensors(member.type))
        found_.note_unsearched(owner.prefix + template_name(member.type->info().name));
      if (!is_opaque(member.type) && member.type->info().byte_size &&
          (owner.model == nullptr || !is_in_namespace_of(member.type->info().name, *owner.model)))
        found_.add_or_report(owner.prefix, [&] { visit_members(find(), owner, depth); });
      continue;
    }
    if (member.name.starts_with("_vptr") || is_described_member(record.type(), member.name)) continue;
    if (!with_subclasses_.may_hold_tensors(member.type) && !declared_.may_hide_numbers(member.type)) continue;
    if (owner.model != nullptr &&
        (owner.registered.contains(identity_of(find())) || is_undefined(find(), Part::Values)))
      continue;
    std::string name = owner.prefix + member.name;
    // Only a cast reaches a member that another of its name hides.
    const std::optional<Value> named =
        record.type() == owner.object.type() ? find() : member_named(owner.object, member.name);
    if (!named || named->address() != find().address()) {
      if (record.home() != record.program()) {
        found_.note_unsearched("another " + name);
        continue;
      }
      name = fmt::format("(({}*){})->{}", record.info().name, hex(record.address()), member.name);
    }
    if (&member == open_end_of(record.type()) && member.type->info().length == 1 &&
        owner.prefix.ends_with("->"))
      found_.note_unsearched("what may follow " + name + "[0]");
    search(member.type, find, {name, name}, depth + 1, is_followed(member));
  }
}

}  // namespace tensorloupe
