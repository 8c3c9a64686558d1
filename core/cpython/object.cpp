#include "core/cpython/object.h"

#include <algorithm>

#include "core/adapters/kit/declared.h"
#include "core/base/text.h"

namespace tensorloupe::python {

Value value_at(const Scope& scope, Address object) {
  return {declared_type(std::string(kPythonTypeName)), scope, object};
}

Object::Object(Scope scope, Address address) : scope_(std::move(scope)), address_(address) {
  if (memory().machine().pointer_size != 8)
    throw Error(ErrorKind::NotATensor, "Python objects are read only in a 64-bit program",
                "give the data pointer with --shape and --dtype");
  if (leads_to_type()) return;
  header_size_ = kFreeThreadedHeaderSize;
  if (!leads_to_type())
    throw Error(ErrorKind::NotATensor, "there is no Python object at " + hex(address),
                "check that the pointer is set");
}

// The class of a class is a metaclass, and so on up to `type`, which is its own.
bool Object::leads_to_type() const {
  try {
    constexpr std::int64_t kMetaclassFlag = std::int64_t{1} << 31;
    Object metaclass = type().type();
    if ((metaclass.integer(kTypeFlags) & kMetaclassFlag) == 0) return false;
    for (int step = 0; step < 8; ++step) {
      const Object next = metaclass.type();
      if (next.address_ == metaclass.address_) return metaclass.name() == "type";
      metaclass = next;
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Unreadable) throw;
  }
  return false;
}

std::string Object::name() const { return memory().read_text(pointer(kTypeName), 128); }

std::vector<std::string> Object::class_names() const {
  constexpr std::size_t kMaxBases = 32;
  std::vector<std::string> names;
  for (Object base = type(); !base.address_.is_null() && names.size() < kMaxBases;
       base = other(base.pointer(kTypeBase)))
    names.push_back(base.name());
  return names;
}

bool Object::is_a(std::string_view class_name) const {
  return std::ranges::count(class_names(), class_name) != 0;
}

std::optional<Object::Items> Object::items() const {
  constexpr std::int64_t kListFlag = 1 << 25;
  constexpr std::int64_t kTupleFlag = 1 << 26;
  const std::int64_t flags = type().integer(kTypeFlags);
  if ((flags & kListFlag) != 0) return Items{pointer(8), integer(0)};
  if ((flags & kTupleFlag) == 0) return std::nullopt;
  // A tuple's items follow its fixed part, which grew in 3.14. A subclass may add to its own size.
  Object tuple = type();
  for (int step = 0; step < 32 && tuple.name() != "tuple"; ++step) tuple = other(tuple.pointer(kTypeBase));
  return Items{address_ + tuple.integer(kTypeBasicSize), integer(0)};
}

bool Object::looks_freed() const {
  if (is_free_threaded()) return false;
  const std::uint64_t count = memory().read_unsigned(address_, 8);
  return count == 0 || (count >> 32 & 0xffff) != 0;
}

const PythonClass* class_named(std::string_view name) {
  const auto& all = from_libraries<&Library::python_classes>();
  const auto found = std::ranges::find_if(all, [&](const PythonClass& one) { return one.matches(name); });
  return found == all.end() ? nullptr : &*found;
}

const PythonContainer* container_class_of(const Object& object) {
  const auto& all = from_libraries<&Library::python_containers>();
  const auto found =
      std::ranges::find_if(all, [&](const PythonContainer& one) { return object.is_a(one.name); });
  return found == all.end() ? nullptr : &*found;
}

bool has_gradient(const Object& object) {
  return std::ranges::any_of(object.class_names(), [](const std::string& name) {
    const PythonClass* const known = class_named(name);
    return known != nullptr && known->has_gradient;
  });
}

}  // namespace tensorloupe::python
