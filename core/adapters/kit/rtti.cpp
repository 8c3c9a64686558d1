#include "core/adapters/kit/rtti.h"

#include <algorithm>

#include "core/adapters/kit/declared.h"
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

}  // namespace

std::optional<std::string> mangled_class_name(Memory& memory, Address object) {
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
  parts_.push_back({name_in(memory, type_info), address});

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

std::optional<Value> Hierarchy::cast(std::string_view class_name) const {
  const std::optional<Address> address = find(class_name);
  if (!address) return std::nullopt;
  Value object = Value(declared_type(std::string(class_name)), scope_, *address).defined();
  if (is_only_declared(object)) throw unknown_layout(object, "members");
  return object;
}

}  // namespace tensorloupe
