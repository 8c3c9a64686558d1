#include "core/cpython/dicts.h"

#include <fmt/core.h>
#include <utf8.h>

#include <algorithm>
#include <map>

namespace tensorloupe::python {
namespace {

// Far above real use. They end a walk through garbage.
constexpr std::int64_t kMaxKeys = 1 << 16;
constexpr std::int64_t kMaxBases = 256;

constexpr std::int64_t kTypeDict = 248;
constexpr std::int64_t kTypeOrder = 328;

// A str that is not ASCII has a longer header, and then characters as wide as its widest needs.
Address wide_text(const Object& text, const Release& release) {
  return text.field(release.ascii_text + (release.minor == 11 ? 24 : 16));
}

constexpr std::int64_t kManagedDict = 1 << 4;

}  // namespace

Error unexpected_layout(std::string_view what) {
  return {ErrorKind::Unsupported,
          fmt::format("Python's {} is not laid out as we expect, or is too long to search", what),
          "give the object's id() as py:ADDRESS"};
}

// Up to 3.11 an int has a signed count of its digits, and from 3.12 a count above three bits for the sign.
std::optional<std::int64_t> integer_in(const Object& object, const Release& release) {
  if (object.is_a("numpy.int64")) return object.integer(0);
  if (!object.is_a("int")) return std::nullopt;
  const std::int64_t tag = object.integer(0);
  const std::int64_t digits = release.minor == 11 ? (tag < 0 ? ~tag + 1 : tag) : tag >> 3;
  if (digits < 0 || digits > 2) return std::nullopt;
  std::int64_t number = 0;
  for (std::int64_t i = digits; i-- > 0;)
    number = number << 30 | (object.integer(8 + (4 * i), 4) & 0x3fffffff);
  return (release.minor == 11 ? tag < 0 : (tag & 3) == 2) ? -number : number;
}

bool Lookup::is_the_key(const Object& candidate) const {
  const auto* const name = std::get_if<std::string>(&key_);
  if (name == nullptr) return integer_in(candidate, release_) == std::get<std::int64_t>(key_);
  if (std::ranges::any_of(*name, [](char c) { return (c & 0x80) != 0; }))
    return text_of(candidate, release_) == *name;
  return candidate.integer(0) == std::ssize(*name) &&
         candidate.memory().read_text(candidate.field(release_.ascii_text), std::ssize(*name)) == *name &&
         candidate.type().name() == "str";
}

std::optional<Address> Lookup::in_dict(const Object& dict) const {
  return in_table(dict, table_of_dict(dict));
}

std::optional<Address> Lookup::in_instance(const Object& object) const {
  return in_table(object, table_of_instance(object, release_));
}

std::optional<Address> Lookup::in_table(const Object& any, Table table) const {
  std::optional<Address> found;
  for_each_slot(any, table, release_, [&](const Object& key, Address slot) {
    const Address value = is_the_key(key) ? any.memory().read_pointer(slot) : Address{};
    if (!value.is_null()) found = value;
    return !found;
  });
  return found;
}

std::optional<Address> Lookup::in_class_of(const Object& object) const {
  for (const Object& base : bases_of(object)) {
    if (const auto found = in_class(base)) return found;
  }
  return std::nullopt;
}

std::vector<Object> bases_of(const Object& object) {
  const std::optional<Object::Items> order = object.other(object.type().pointer(kTypeOrder)).items();
  if (!order || order->count > kMaxBases) throw unexpected_layout("class");
  std::vector<Object> bases;
  bases.reserve(std::max<std::int64_t>(order->count, 0));
  for (std::int64_t i = 0; i < order->count; ++i)
    bases.push_back(object.other(object.memory().read_pointer(order->first + (8 * i))));
  return bases;
}

// From 3.12, a built-in class keeps its dict elsewhere.
Table table_of_class(const Object& type) {
  const Address dict = type.pointer(kTypeDict);
  return dict.is_null() ? Table{} : table_of_dict(type.other(dict));
}

bool has_instance_dict(const Object& object) {
  return (object.type().integer(kTypeFlags) & kManagedDict) != 0 ||
         object.type().integer(kTypeDictOffset) > 0;
}

Table table_of_dict(const Object& dict) { return {dict.pointer(16), dict.pointer(24)}; }

Table table_of_instance(const Object& object, const Release& release) {
  constexpr std::int64_t kInlineValues = 1 << 2;
  const Object type = object.type();
  const std::int64_t flags = type.integer(kTypeFlags);
  const auto dict_at = [&](Address dict) {
    return dict.is_null() ? Table{} : table_of_dict(object.other(dict));
  };
  if ((flags & kManagedDict) == 0) {
    const std::int64_t offset = type.integer(kTypeDictOffset);
    return offset > 0 ? dict_at(object.memory().read_pointer(object.address() + offset)) : Table{};
  }

  // Until something asks for its __dict__, an instance has only values, whose names its class keeps.
  const Address dict =
      object.memory().read_pointer(object.address() + (object.is_free_threaded() ? -8 : -24));
  Address values;
  if (release.minor == 11) {
    values = object.memory().read_pointer(object.address() + -32);
  } else if (release.minor == 12) {
    if (dict.value % 2 == 1) values = dict + 1;
  } else if ((flags & kInlineValues) != 0) {
    const Address inline_values = object.address() + type.integer(kTypeBasicSize);
    const bool are_valid = object.memory().read_unsigned(inline_values + 3, 1) != 0;
    if (are_valid) values = inline_values;
  }
  return values.is_null() ? dict_at(dict) : Table{type.pointer(release.cached_keys), values};
}

// A table of keys has its index, and then the entries. With `values`, the entries' own are not used.
void for_each_slot(const Object& any, Table table, const Release& release,
                   const std::function<bool(const Object& key, Address slot)>& visit) {
  auto [keys, values] = table;
  if (keys.is_null()) return;
  const std::uint64_t index_bits = any.memory().read_unsigned(keys + 9, 1);
  const std::int64_t key_word =
      any.memory().read_unsigned(keys + 10, 1) == 0 ? 1 : 0;  // After a hash, if not all are str.
  std::int64_t count = any.memory().read_signed(keys + 24, 8);
  if (index_bits > 32 || count > kMaxKeys) throw unexpected_layout("dict");
  if (!values.is_null() && release.minor >= 13) {
    count = std::min(count, static_cast<std::int64_t>(any.memory().read_unsigned(values, 1)));
    values = values + 8;
  }
  const Address entries = keys + (32 + (std::int64_t{1} << index_bits));
  for (std::int64_t i = 0; i < count; ++i) {
    const Address key = entries + (8 * ((i * (2 + key_word)) + key_word));
    const Object name = any.other(any.memory().read_pointer(key));
    if (!name.address().is_null() && !visit(name, values.is_null() ? key + 8 : values + (8 * i))) return;
  }
}

// An OrderedDict follows its dict with a list, whose nodes have a key, its hash and the next node.
void for_each_in_order(const Object& dict, const Release& release,
                       const std::function<bool(const Object& key, Address value)>& visit) {
  Memory& memory = dict.memory();
  std::vector<Address> keys;
  std::map<Address, Address> values;
  for_each_slot(dict, table_of_dict(dict), release, [&](const Object& key, Address slot) {
    const Address value = memory.read_pointer(slot);
    if (!value.is_null()) values[keys.emplace_back(key.address())] = value;
    return true;
  });
  if (dict.is_a("collections.OrderedDict")) {
    Address node = dict.pointer(32);
    for (Address& key : keys) {
      if (node.is_null()) throw unexpected_layout("OrderedDict");
      key = memory.read_pointer(node);
      if (!values.contains(key)) throw unexpected_layout("OrderedDict");
      node = memory.read_pointer(node + 16);
    }
  }
  for (const Address key : keys) {
    if (!visit(dict.other(key), values.at(key))) return;
  }
}

std::string text_of(const Object& text, const Release& release) {
  constexpr std::int64_t kLongest = 4096;
  constexpr std::int64_t kAscii = 1 << 6;
  if (text.type().name() != "str") return "";
  const std::int64_t length = std::min(text.integer(0), kLongest);
  // A free-threaded build from 3.14 gives the two bits before the kind a whole byte.
  const std::int64_t state = text.integer(16, 4) >> (text.is_free_threaded() && release.minor >= 14 ? 6 : 0);
  if ((state & kAscii) != 0) return text.memory().read_text(text.field(release.ascii_text), length);
  const std::int64_t size = state >> 2 & 7;
  std::string characters;
  for (std::int64_t i = 0; i < length && (size == 1 || size == 2 || size == 4); ++i) {
    const std::uint64_t character = text.memory().read_unsigned(wide_text(text, release) + (i * size), size);
    try {
      utf8::append(static_cast<char32_t>(character), characters);
    } catch (const utf8::invalid_code_point&) {
      characters += '?';
    }
  }
  return characters;
}

}  // namespace tensorloupe::python
