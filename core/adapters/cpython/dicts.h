#pragma once

#include "core/adapters/cpython/object.h"
#include "core/adapters/cpython/release.h"
#include "core/adapters/kit/std_maps.h"

namespace tensorloupe::python {

// Looks for one key, in dicts and in what instances have in their place.
class Lookup {
 public:
  Lookup(const Release& release, MapKey key) : release_(release), key_(std::move(key)) {}

  bool is_the_key(const Object& candidate) const;
  std::optional<Address> in_dict(const Object& dict) const;
  std::optional<Address> in_instance(const Object& object) const;

  // In the object's class, or the first base that has it.
  std::optional<Address> in_class_of(const Object& object) const;

 private:
  std::optional<Address> among(const Object& any, Address keys, Address values) const;

  Release release_;
  MapKey key_;
};

// Absent unless the object is an int of 60 bits at most, or one of NumPy's of 64.
std::optional<std::int64_t> integer_in(const Object& object, const Release& release);

Error unexpected_layout(std::string_view what);

}  // namespace tensorloupe::python
