#pragma once

#include <optional>
#include <string>

#include "core/target/value.h"

// Run-time type information, read by the Itanium C++ ABI from the vtable to the type_info. It needs no
// symbols, and so works on a stripped library.
namespace tensorloupe {

// The mangled name of a polymorphic object's class, such as "N3c1010TensorImplE", or its first 128 bytes.
// Absent if the pointers lead nowhere, as they do once the object is freed.
std::optional<std::string> mangled_class_name(Memory& memory, Address object);

// The whole object of which a polymorphic one is a part, and all its bases: what dynamic_cast knows.
// A class is named as in "library::Node", and is no template.
class Hierarchy {
 public:
  Hierarchy(Scope scope, Address object);

  // True if the object is freed, or the program has no RTTI.
  bool is_unknown() const { return parts_.empty(); }

  std::optional<Address> find(std::string_view class_name) const;

  // Absent if the object is no such class. Throws if it is, and the debug info does not define that.
  std::optional<Value> cast(std::string_view class_name) const;

  // Absent if its class is a template, or the debug info does not define it.
  std::optional<Value> whole() const;

  // The whole object. A template's name comes from a symbol, and any other from memory. Empty if neither
  // does.
  Address address() const { return parts_.front().address; }
  std::string class_name() const;

 private:
  struct Part {
    std::string mangled_name;
    Address address;
    Address type_info;
  };
  void add(Address type_info, Address address);

  Scope scope_;
  std::vector<Part> parts_;
};

// Whether it starts with a vtable pointer, or the debug info does not say.
bool may_be_polymorphic(const TypePtr& type);

// Absent unless the object is polymorphic and alive.
std::optional<Hierarchy> hierarchy_of(const Value& object);

// The whole object of which this is a base, or this one with its type's definition. Absent if there is none,
// or the debug info does not surely define its class.
std::optional<Value> at_dynamic_type(const Value& object);

}  // namespace tensorloupe
