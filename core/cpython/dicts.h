#pragma once

#include "core/adapters/collections.h"
#include "core/cpython/object.h"
#include "core/cpython/release.h"

namespace tensorloupe::python {

// The entries of a dict, or what an instance has in its place. Null keys stand for none.
struct Table {
  Address keys;
  Address values;
};
Table table_of_dict(const Object& dict);
Table table_of_instance(const Object& object, const Release& release);
Table table_of_class(const Object& type);
bool has_instance_dict(const Object& object);

// The object's class and its bases, in the order in which Python searches them.
std::vector<Object> bases_of(const Object& object);

// Until `visit` returns false. A slot holds the value's address, or null.
void for_each_slot(const Object& any, Table table, const Release& release,
                   const std::function<bool(const Object& key, Address slot)>& visit);

// The same for a dict, in the order in which Python iterates over it.
void for_each_in_order(const Object& dict, const Release& release,
                       const std::function<bool(const Object& key, Address value)>& visit);

// In UTF-8. Empty unless the object is a str.
std::string text_of(const Object& text, const Release& release);

// Looks for one key, in dicts and in what instances have in their place.
class Lookup {
 public:
  Lookup(const Release& release, MapKey key) : release_(release), key_(std::move(key)) {}

  bool is_the_key(const Object& candidate) const;
  std::optional<Address> in_dict(const Object& dict) const;
  std::optional<Address> in_instance(const Object& object) const;

  std::optional<Address> in_class(const Object& type) const { return in_table(type, table_of_class(type)); }

  // In the object's class, or the first base that has it.
  std::optional<Address> in_class_of(const Object& object) const;

 private:
  std::optional<Address> in_table(const Object& any, Table table) const;

  Release release_;
  MapKey key_;
};

// Absent unless the object is an int of 60 bits at most, or one of NumPy's of 64.
std::optional<std::int64_t> integer_in(const Object& object, const Release& release);

Error unexpected_layout(std::string_view what);

}  // namespace tensorloupe::python
