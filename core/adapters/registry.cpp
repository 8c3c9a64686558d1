#include "core/adapters/registry.h"

#include <fmt/core.h>

#include <ranges>
#include <unordered_map>

#include "core/adapters/kit/arrays.h"
#include "core/adapters/kit/each_member.h"
#include "core/adapters/kit/type_name.h"
#include "core/adapters/library.h"
#include "core/adapters/own_types/described_tensor.h"
#include "core/adapters/own_types/named_tensors.h"
#include "core/base/text.h"

namespace tensorloupe {
namespace {

struct Match {
  const Adapter* adapter = nullptr;
  std::vector<Member> bases;  // From the object's own class to the adapter's.

  bool is_wrapper() const {
    return adapter->role == Adapter::Role::Wrapper || adapter->role == Adapter::Role::SmartPointer;
  }
  bool has_gradient() const { return adapter->gradient != nullptr; }

  Reading read(Value object, Part part = Part::Values) const {
    for (const Member& base : bases) object = object.part(base);
    return part == Part::Gradient && has_gradient() ? adapter->gradient(object) : adapter->read(object);
  }
};

Reading read_own_type(const Value& object) {
  const auto description = description_of(object.info());
  if (!description) throw unknown_layout(object, "description");
  return read_described(object, description->tensor, description->lets);
}
constexpr Adapter kOwnType{"", read_own_type};
constexpr Adapter kNamedTensor{"", read_named_tensor};
constexpr Adapter kEachMember{"", read_each_member, Adapter::Role::Quiet};

auto all_adapters() { return from_libraries<&Library::adapters>() | std::views::join; }

const Adapter* adapter_named(std::string_view name) {
  static const auto by_name = [] {
    std::unordered_map<std::string_view, const Adapter*> all;
    for (const Adapter& adapter : all_adapters()) all.emplace(adapter.name, &adapter);
    return all;
  }();
  const auto found = by_name.find(name);
  return found == by_name.end() ? nullptr : found->second;
}

// The type itself, or else the nearest base with an adapter.
std::optional<Match> match(const TypePtr& type) {
  if (type->info().kind != TypeKind::Record) return std::nullopt;
  if (is_named_tensor(type)) return Match{&kNamedTensor};
  if (is_each_member(type)) return Match{&kEachMember};
  std::vector<std::vector<Member>> paths(1);
  for (std::size_t next = 0; next < paths.size(); ++next) {
    const std::vector<Member> path = paths[next];
    Type& candidate = path.empty() ? *type : *path.back().type;
    if (const auto description = description_of(candidate.info()))
      return description->named.empty() ? std::optional(Match{&kOwnType, path}) : std::nullopt;
    const std::string name = template_name(candidate.info().name);
    if (const Adapter* adapter = adapter_named(name)) return Match{adapter, path};
    for (const Member& member : candidate.members()) {
      if (member.is_base) paths.emplace_back(path).push_back(member);
    }
  }
  return std::nullopt;
}

std::optional<Reading> read_once(const Value& value, Part part = Part::Values) {
  switch (value.info().kind) {
    case TypeKind::Reference:
      return value.pointee();
    case TypeKind::Pointer:
      // A parameter `float a[3][4]` is a pointer to its first row.
      if (value.type()->target()->info().kind == TypeKind::Array) return Pointer{value.pointee()};
      return behind_pointer(value.pointee());
    case TypeKind::Array:
      return read_c_array(value);
    default:
      break;
  }
  const std::optional<Match> found = match(value.type());
  if (!found) return std::nullopt;
  Reading reading = found->read(value, part);
  const bool is_tensor = std::holds_alternative<Tensor>(reading) || std::holds_alternative<Untyped>(reading);
  if (part == Part::Gradient && is_tensor && !found->has_gradient()) throw no_gradient();
  return reading;
}

}  // namespace

std::optional<Reading> recognize(const Value& value, Part part) {
  // A class that derives from a smart pointer to itself could lead on for ever.
  constexpr int kMaxWrappers = 16;
  std::optional<Reading> reading = value;
  for (int depth = 0; depth <= kMaxWrappers; ++depth) {
    if (!reading) return reading;
    if (const auto* sequence = std::get_if<Sequence>(&*reading)) {
      const std::optional<Tensor> tensor = as_tensor(*sequence);
      if (tensor && part == Part::Gradient) throw no_gradient();
      if (tensor) return *tensor;
    }
    if (!std::holds_alternative<Value>(*reading)) return reading;
    reading = read_once(std::get<Value>(*reading), part);
  }
  throw Error(ErrorKind::Limit, fmt::format("more than {} pointers and wrappers are nested", kMaxWrappers),
              "name the tensor inside");
}

bool has_adapter(const TypePtr& type) {
  return type->info().kind == TypeKind::Array || match(type).has_value();
}

bool is_wrapper(const TypePtr& type) {
  const std::optional<Match> found = match(type);
  return found && found->is_wrapper();
}

bool is_container(const TypePtr& type) {
  const std::optional<Match> found = match(type);
  return found && found->adapter->role == Adapter::Role::Container;
}

bool mentions_tensor_type(std::string_view type_name) {
  const auto has = [&](std::string_view word) { return type_name.find(word) != std::string_view::npos; };
  for (const Adapter& adapter : all_adapters()) {
    if (adapter.role == Adapter::Role::Library && has(adapter.name)) return true;
  }
  return has("vector<float") || has("vector<double");
}

std::optional<Value> dereference(const Value& value) {
  if (value.info().kind == TypeKind::Pointer) return value.pointee();
  const std::optional<Match> found = match(value.type());
  if (!found || !found->is_wrapper()) return std::nullopt;
  const Reading reading = found->read(value);
  if (const auto* data = std::get_if<Pointer>(&reading)) return data->first;
  return std::get<Value>(reading);
}

std::optional<Row> row_of(const Value& value) {
  if (value.info().kind == TypeKind::Pointer) return Row{value.pointee(), std::nullopt};
  const std::optional<Reading> reading = read_once(value);
  if (!reading) return std::nullopt;
  if (const auto* sequence = std::get_if<Sequence>(&*reading))
    return Row{sequence->first, sequence->length, sequence->byte_stride};
  if (const auto* data = std::get_if<Pointer>(&*reading)) return Row{data->first, std::nullopt};
  return std::nullopt;
}

Reading behind_pointer(const Value& pointee) {
  if (has_adapter(pointee.type())) return pointee;
  return Pointer{pointee};
}

std::int64_t size_of(const TypePtr& type, const Machine& machine) {
  const TypeInfo& info = type->info();
  if (info.kind == TypeKind::Array && info.length) {
    // A SIMD vector of three is padded, and an array of a type that is only declared has too small a size.
    return std::max(checked_multiply(*info.length, size_of(type->target(), machine)),
                    info.byte_size.value_or(0));
  }
  if (info.kind == TypeKind::Array) {
    throw Error(ErrorKind::Unsupported, "the length of its rows is not known",
                "give --shape, and then the index");
  }
  if (info.byte_size) return *info.byte_size;
  if (const auto element = element_type_of(type)) return element->dtype->byte_size;
  const std::optional<Match> found = match(type);
  if (found && found->adapter->words != 0) return found->adapter->words * machine.pointer_size;
  throw Error(ErrorKind::Unsupported, "the debug info does not give the size of " + info.name,
              "build with -fstandalone-debug (clang) or -femit-class-debug-always (g++)");
}

std::vector<TypePattern> type_patterns() {
  const auto own_types = all_descriptions();
  // Those in namespace std, without it; or else the others.
  const auto names = [&](Adapter::Role role, bool in_std) {
    std::vector<std::string> found;
    for (const Adapter& adapter : all_adapters()) {
      if (adapter.role != role || adapter.name.starts_with("std::") != in_std) continue;
      std::string& regex = found.emplace_back(adapter.name.substr(in_std ? 5 : 0));
      for (const std::string_view inner : from_libraries<&Library::inline_namespaces>()) {
        const std::size_t outer = inner.rfind(':') + 1;
        if (regex.starts_with(inner.substr(0, outer)))
          regex.insert(outer, fmt::format("({}[A-Za-z0-9_]+::)?", inner.substr(outer)));
      }
    }
    if (role == Adapter::Role::Library && !in_std) {
      // A description's name has no other character that a regular expression would take for its own.
      for (const Description& description : *own_types) {
        std::string& regex = found.emplace_back();
        for (const char c : description.name) regex += c == '*' ? ".*" : std::string(1, c);
      }
    }
    return "(" + join(found, "|") + ")";
  };
  using Use = TypePattern::Use;
  const std::string standard = "std::(__[A-Za-z0-9]+::)?";
  const std::string libraries = names(Adapter::Role::Library, false);
  const std::string containers = standard + names(Adapter::Role::Container, true);
  const std::string of_a_tensor = "<(const )?" + libraries + "([<, ].*)?>$";
  return {
      {"^" + libraries + "(<.+>)?( \\*)?$", Use::Tensor},
      {"^" + standard + names(Adapter::Role::Library, true) + "<.+>$", Use::Tensor},
      {"^" + names(Adapter::Role::SmartPointer, false) + of_a_tensor, Use::Tensor},
      {"^" + standard + names(Adapter::Role::SmartPointer, true) + of_a_tensor, Use::Standard},
      {fmt::format("^{}<((const )?{}array<)*(const )?{}([ ,[].*)?>$", containers, standard,
                   half_type_pattern()),
       Use::Standard},
      {fmt::format("^(const )?{} ?(\\[[0-9]+\\])+$", half_type_pattern()), Use::Standard},
      {fmt::format(R"(^(const )?{} __attribute__.*vector.*\)(\[[0-9]+\])*$)", half_type_pattern()),
       Use::Standard},
      {"^(const )?__m(128|256|512)bh ?(\\[[0-9]+\\])*$", Use::Standard},
      {fmt::format("^{}$", half_class_pattern()), Use::Standard},
      {"^" + containers + of_a_tensor, Use::Guarded},
  };
}

}  // namespace tensorloupe
