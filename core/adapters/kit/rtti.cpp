#include "core/adapters/kit/rtti.h"

#include <algorithm>

#include "core/adapters/kit/declared.h"
#include "core/adapters/kit/type_name.h"
#include "core/base/text.h"

namespace tensorloupe {
namespace {

constexpr std::int64_t kNameBytes = 128;

// Garbage may lead in circles.
constexpr std::size_t kMaxParts = 64;

Address type_info_of(Memory& memory, Address object) {
  return memory.read_pointer(memory.read_pointer(object) + -memory.machine().pointer_size);
}

std::string name_in(Memory& memory, Address type_info) {
  return memory.read_text(memory.read_pointer(type_info + memory.machine().pointer_size), kNameBytes);
}

std::string mangled(std::string_view class_name) {
  const bool is_nested = class_name.find("::") != std::string_view::npos;
  std::string name;
  while (!class_name.empty()) {
    const std::string_view word = class_name.substr(0, class_name.find("::"));
    name += std::to_string(word.size()) + std::string(word);
    class_name.remove_prefix(std::min(word.size() + 2, class_name.size()));
  }
  return is_nested ? "N" + name + "E" : name;
}

// The inverse of `mangled`, and absent for every other name. A full demangler is not safe on garbage.
std::optional<std::string> plain_name(std::string_view name) {
  if (name.starts_with('N') && name.ends_with('E')) name = name.substr(1, name.size() - 2);
  std::vector<std::string> words;
  while (!name.empty()) {
    const std::size_t digits = std::min(name.find_first_not_of("0123456789"), name.size());
    const std::string_view word = name.substr(digits, parse_integer(name.substr(0, digits)).value_or(0));
    if (word.empty() || !std::ranges::all_of(word, is_word_character)) return std::nullopt;
    words.emplace_back(word);
    name.remove_prefix(digits + word.size());
  }
  return join(words, "::");
}

bool has_base_at(const Value& whole, const Value& base) {
  if (whole.info().name == base.info().name) return whole.address() == base.address();
  return std::ranges::any_of(whole.type()->members(), [&](const Member& member) {
    return member.is_base && has_base_at(whole.part(member), base);
  });
}

}  // namespace

std::optional<std::string> mangled_class_name(Memory& memory, Address object) {
  // Most wrong guesses fail at once, and an exception would cost more than all the reads.
  std::byte first{};
  if (const auto fault = memory.read(object, {&first, 1}); fault && fault->reason == Fault::Reason::Unmapped)
    return std::nullopt;
  try {
    std::string name = name_in(memory, type_info_of(memory, object));
    return name.empty() ? std::nullopt : std::optional(std::move(name));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Unreadable) throw;
    return std::nullopt;
  }
}

Hierarchy::Hierarchy(Scope scope, Address object) : scope_(std::move(scope)) {
  Memory& memory = *scope_.memory;
  const std::int64_t word = memory.machine().pointer_size;
  try {
    const std::int64_t to_whole = memory.read_signed(memory.read_pointer(object) + (-2 * word), word);
    add(type_info_of(memory, object), object + to_whole);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Unreadable) throw;
    parts_.clear();
  }
}

// A type_info's own class tells whether a base follows its name, or a list of them.
void Hierarchy::add(Address type_info, Address address) {
  Memory& memory = *scope_.memory;
  const std::int64_t word = memory.machine().pointer_size;
  const std::string kind = name_in(memory, type_info_of(memory, type_info));
  if (!kind.ends_with("class_type_infoE") || parts_.size() == kMaxParts) throw Fault{type_info}.error();
  parts_.push_back({name_in(memory, type_info), address, type_info});

  const Address rest = type_info + (2 * word);
  if (kind.ends_with("__si_class_type_infoE")) return add(memory.read_pointer(rest), address);
  if (!kind.ends_with("__vmi_class_type_infoE")) return;
  const std::int64_t count = memory.read_signed(rest + 4, 4);
  for (std::int64_t i = 0; i < count; ++i) {
    const Address base = rest + (8 + (2 * word * i));
    const std::int64_t offset_and_flags = memory.read_signed(base + word, word);
    std::int64_t offset = offset_and_flags >> 8;
    const bool is_virtual = (offset_and_flags & 1) != 0;
    if (is_virtual) offset = memory.read_signed(memory.read_pointer(address) + offset, word);
    add(memory.read_pointer(base), address + offset);
  }
}

std::optional<Address> Hierarchy::find(std::string_view class_name) const {
  const auto found = std::ranges::find(parts_, mangled(class_name), &Part::mangled_name);
  return found == parts_.end() ? std::nullopt : std::optional(found->address);
}

std::optional<Value> Hierarchy::whole() const {
  const std::optional<std::string> name =
      is_unknown() ? std::nullopt : plain_name(parts_.front().mangled_name);
  TypePtr type = name ? scope_.symbols->find_type(*name) : nullptr;
  return type ? std::optional(Value(std::move(type), scope_, parts_.front().address)) : std::nullopt;
}

std::string Hierarchy::class_name() const {
  constexpr std::string_view kPrefix = "typeinfo for ";
  const std::optional<std::string> plain = plain_name(parts_.front().mangled_name);
  if (plain && plain->find("_GLOBAL__N") == std::string::npos) return *plain;
  const std::string symbol = scope_.symbols->symbol_at(parts_.front().type_info).value_or("");
  return symbol.starts_with(kPrefix) ? symbol.substr(kPrefix.size()) : "";
}

std::optional<Value> Hierarchy::cast(std::string_view class_name) const {
  const std::optional<Address> address = find(class_name);
  if (!address) return std::nullopt;
  Value object = Value(declared_type(std::string(class_name)), scope_, *address).defined();
  if (is_only_declared(object)) throw unknown_layout(object, "members");
  return object;
}

// LLDB does not list the pointer, so there its place is a gap.
bool may_be_polymorphic(const TypePtr& type) {
  const TypeInfo& info = type->info();
  if (info.kind != TypeKind::Record || info.name.starts_with("std::") || info.name.starts_with("__"))
    return false;
  if (!info.byte_size) return true;
  bool has_gap = *info.byte_size >= 4;
  for (const Member& member : type->members()) {
    if (member.name.starts_with("_vptr") || (member.is_base && may_be_polymorphic(member.type))) return true;
    if (member.byte_offset == 0 && (!member.is_base || member.type->info().byte_size != 1)) has_gap = false;
  }
  return has_gap;
}

std::optional<Hierarchy> hierarchy_of(const Value& object) {
  if (object.home() != object.program() || !may_be_polymorphic(object.type())) return std::nullopt;
  Hierarchy hierarchy(object.scope(), object.address());
  // A class that is only declared may just start with a polymorphic member.
  const std::string& name = object.info().name;
  const bool is_other =
      is_only_declared(object) && name.find_first_of("<(") == std::string::npos && !hierarchy.find(name);
  return hierarchy.is_unknown() || is_other ? std::nullopt : std::optional(std::move(hierarchy));
}

std::optional<Value> at_dynamic_type(const Value& object) {
  const std::optional<Hierarchy> hierarchy = hierarchy_of(object);
  if (!hierarchy) return std::nullopt;
  const std::string name = hierarchy->class_name();
  // Each file may have its own class of one name, in an anonymous namespace or a function.
  if (name.empty() || name.find('(') != std::string::npos ||
      (name == object.info().name && !is_only_declared(object)))
    return std::nullopt;
  TypePtr type = object.scope().symbols->find_type(name);
  // A debugger may answer with a class of that name from some namespace.
  if (!type || template_name(type->info().name) != template_name(name)) return std::nullopt;
  const Value whole(std::move(type), object.scope(), hierarchy->address());
  const bool is_confirmed =
      hierarchy->find(object.info().name) == object.address() || has_base_at(whole, object);
  return is_confirmed ? std::optional(whole) : std::nullopt;
}

}  // namespace tensorloupe
