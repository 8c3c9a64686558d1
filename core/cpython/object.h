#pragma once

#include "core/adapters/kit/checked_tensor.h"
#include "core/adapters/library.h"

namespace tensorloupe {

// The type of a value that `python::value_at` gives.
inline constexpr std::string_view kPythonTypeName = "PyObject";

namespace python {

Value value_at(const Scope& scope, Address object);

// An object in a 64-bit CPython, which needs no debug info and no symbols.
class Object {
 public:
  // Throws ErrorKind::NotATensor unless the object's type leads on to `type` itself.
  Object(Scope scope, Address address);

  // Another object in the same interpreter, which is trusted to be one.
  Object other(Address address) const { return {scope_, address, header_size_}; }

  Address address() const { return address_; }
  const Scope& scope() const { return scope_; }
  Memory& memory() const { return *scope_.memory; }
  bool is_free_threaded() const { return header_size_ != kHeaderSize; }

  // Offsets count from the end of the PyObject header, and so hold in a free-threaded build too.
  Address field(std::int64_t offset) const { return address_ + (header_size_ + offset); }
  Address pointer(std::int64_t offset) const { return memory().read_pointer(field(offset)); }
  std::int64_t integer(std::int64_t offset, std::int64_t size = 8) const {
    return memory().read_signed(field(offset), size);
  }

  Object type() const { return other(pointer(-8)); }

  // Of an object that is a type: its tp_name.
  std::string name() const;

  // The names of the object's class, and of each base that shares its layout.
  std::vector<std::string> class_names() const;
  bool is_a(std::string_view class_name) const;

  // Of a list or a tuple. Absent for anything else.
  struct Items {
    Address first;
    std::int64_t count = 0;
  };
  std::optional<Items> items() const;

  // Freeing an object leaves its type, and puts a link or a 0 in place of its reference count.
  bool looks_freed() const;

 private:
  static constexpr std::int64_t kHeaderSize = 16;
  static constexpr std::int64_t kFreeThreadedHeaderSize = 32;

  Object(Scope scope, Address address, std::int64_t header_size)
      : scope_(std::move(scope)), address_(address), header_size_(header_size) {}

  bool leads_to_type() const;

  Scope scope_;
  Address address_;
  std::int64_t header_size_ = kHeaderSize;
};

// What the libraries say of a class, or of the object's class and its bases. Null if none knows it.
const PythonClass* class_named(std::string_view name);
const PythonContainer* container_class_of(const Object& object);
bool has_gradient(const Object& object);

// Where the C++ object of a nanobind 2 instance is. Absent unless it holds one. The instance has an offset,
// and then flags: a state, and whether the object or a pointer is there.
inline std::optional<Address> nanobind_object(const Object& instance) {
  constexpr std::int64_t kReady = 2;
  const std::int64_t flags = instance.integer(4, 1);
  if ((flags & 3) != kReady) return std::nullopt;
  const Address place = instance.address() + instance.integer(0, 4);
  return (flags & 4) != 0 ? place : instance.memory().read_pointer(place);
}

// Offsets in a PyTypeObject.
inline constexpr std::int64_t kTypeName = 8;
inline constexpr std::int64_t kTypeBasicSize = 16;
inline constexpr std::int64_t kTypeFlags = 152;
inline constexpr std::int64_t kTypeBase = 240;
inline constexpr std::int64_t kTypeDictOffset = 272;

}  // namespace python
}  // namespace tensorloupe
