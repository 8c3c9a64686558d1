#include "core/operand/type_filter.h"

#include <algorithm>
#include <set>

#include "core/adapters/collections.h"
#include "core/adapters/kit/arrays.h"
#include "core/adapters/kit/rtti.h"
#include "core/adapters/kit/type_name.h"
#include "core/adapters/own_types/guess.h"
#include "core/adapters/own_types/named_tensors.h"
#include "core/adapters/registry.h"
#include "core/base/text.h"
#include "core/cpython/interpreter.h"

namespace tensorloupe {
namespace {

bool is_number(const TypePtr& type) {
  const TypePtr innermost = innermost_type(type);
  return element_type_of(innermost) && innermost->info().name != "char";
}

bool is_real(const TypePtr& type) {
  const std::optional<ElementType> element = element_type_of(type);
  return element && (element->dtype->kind == NumberKind::Real || element->dtype->kind == NumberKind::Complex);
}

// The members of a union share theirs.
void add_offsets_of_reals(const TypePtr& record, std::int64_t start, std::set<std::int64_t>& offsets) {
  for (const Member& member : record->members()) {
    const std::int64_t offset = start + member.byte_offset.value_or(0);
    if (is_real(member.type)) {
      offsets.insert(offset);
    } else if (member.name.empty()) {
      add_offsets_of_reals(member.type, offset, offsets);
    }
  }
}

bool has_reals(const TypePtr& type) {
  return is_real(type) ||
         (!is_opaque(type) && !has_adapter(type) &&
          std::ranges::any_of(type->members(), [](const Member& member) { return has_reals(member.type); }));
}

// The port gives only a template's first argument, so the name must tell.
bool is_collection_of_more_than_integers(const std::string& name) {
  constexpr auto kCollections = std::to_array<std::string_view>(
      {"std::map", "std::unordered_map", "std::multimap", "std::unordered_multimap", "std::list",
       "std::forward_list", "std::deque", "std::queue", "std::stack", "std::set", "std::tuple",
       "std::variant", "std::weak_ptr"});
  constexpr auto kHarmless = std::to_array<std::string_view>(
      {"", "int", "long", "short", "char", "bool", "const", "signed", "unsigned"});
  if (std::ranges::count(kCollections, template_name(name)) == 0) return name == "std::any";
  if (name.ends_with("<>")) return true;  // LLDB loses a pack of arguments that g++ describes.
  std::string word;
  for (const char c : name) {
    if (is_word_character(c) || c == ':') {
      word += c;
      continue;
    }
    if (!word.starts_with("std::") && std::ranges::count(kHarmless, word) == 0) return true;
    word.clear();
  }
  return false;
}

}  // namespace

bool is_opaque(const TypePtr& type) {
  const std::string& name = type->info().name;
  return (name.starts_with("std::") || name.starts_with("__")) && template_name(name) != "std::pair" &&
         !has_adapter(type);
}

bool has_coordinates(const TypePtr& type) {
  std::set<std::int64_t> offsets;
  if (!element_type_of(type) && !is_opaque(type) && !has_adapter(type))
    add_offsets_of_reals(type, 0, offsets);
  return offsets.size() > 1;
}

bool is_followed(const Member& member) {
  const TypeKind kind = member.type->info().kind;
  return kind != TypeKind::Pointer || has_adapter(member.type->target()) ||
         looks_like_tensor(member.type->target()) || has_named_tensors(member.type->target());
}

bool TypeFilter::may_hold_tensors(const TypePtr& type, int depth) {
  const TypeInfo& info = type->info();
  const auto holds_items = [&](const TypePtr& item) {
    return is_number(item) || has_reals(innermost_type(item)) ||
           may_hold_tensors(innermost_type(item), depth + 1);
  };
  if (depth > kMaxSearchDepth) return false;
  if (info.kind == TypeKind::Pointer || info.kind == TypeKind::Reference)
    return may_hold_tensors(type->target(), depth + 1);
  if (info.kind == TypeKind::Array) return holds_items(type->target());
  if (info.kind != TypeKind::Record || python::is_interpreter_state(info.name)) return false;
  if (looks_like_tensor(type) || has_named_tensors(type)) return true;
  if (const auto known = holders_.find(info.name); known != holders_.end()) return known->second;
  const auto remembered = [&](bool holds) {
    // A "no" from deep down may only mean that the depth ran out. Anonymous types share a name.
    if ((holds || depth <= kMaxSearchDepth / 2) && info.name.find_first_of("({") == std::string::npos)
      holders_[info.name] = holds;
    return holds;
  };
  if (const CollectionClass* collection = collection_of(type)) {
    return remembered(std::ranges::any_of(collection->part_types(type), [&](const TypePtr& part) {
      return may_hold_tensors(part, depth + 1);
    }));
  }
  if (is_opaque(type)) return mentions_tensor_type(info.name);
  if (has_adapter(type)) {
    const TypePtr argument = info.name.starts_with("std::") ? type->first_template_argument() : nullptr;
    if (!argument) return true;
    return is_wrapper(type) ? may_hold_tensors(argument, depth + 1) : holds_items(argument);
  }
  if (has_coordinates(type) || (counts_subclasses_ && may_be_polymorphic(type))) return remembered(true);
  return remembered(std::ranges::any_of(type->members(), [&](const Member& member) {
    if (is_followed(member)) return may_hold_tensors(member.type, depth + 1);
    return counts_subclasses_ && may_be_polymorphic(member.type->target());
  }));
}

bool TypeFilter::may_hide_numbers(const TypePtr& type) {
  constexpr std::size_t kMaxTypes = 256;
  const std::string& name = type->info().name;
  if (const auto known = hiders_.find(name); known != hiders_.end()) return known->second;
  std::set<std::pair<std::string, bool>> seen;
  const std::function<bool(const TypePtr&, bool)> hides = [&](const TypePtr& part, bool is_one_of_many) {
    const TypeInfo& info = part->info();
    if (info.kind == TypeKind::Pointer) {
      const TypePtr target = part->target();
      return target->info().name == "void" || is_number(target) || hides(target, false);
    }
    if (info.kind == TypeKind::Reference || info.kind == TypeKind::Array)
      return hides(part->target(), info.kind == TypeKind::Array);
    if (is_one_of_many && is_real(part)) return true;
    if (info.kind != TypeKind::Record || info.name == "_IO_FILE" || python::is_interpreter_state(info.name))
      return false;
    if (!seen.emplace(info.name, is_one_of_many).second && info.name.find_first_of("({") == std::string::npos)
      return false;
    if (!info.name.starts_with("std::") && (seen.size() > kMaxTypes || !info.byte_size)) return true;
    if (may_hold_tensors(part)) return true;
    if (is_opaque(part) || collection_of(part) != nullptr)
      return is_collection_of_more_than_integers(info.name);
    if (has_adapter(part)) {
      const TypePtr item = part->first_template_argument();
      return item && hides(item, is_one_of_many || !is_wrapper(part));
    }
    return std::ranges::any_of(part->members(), [&](const Member& member) {
      return !member.name.starts_with("_vptr") && hides(member.type, is_one_of_many);
    });
  };
  const bool result = hides(type, false);
  if (name.find_first_of("({") == std::string::npos) hiders_[name] = result;
  return result;
}

}  // namespace tensorloupe
