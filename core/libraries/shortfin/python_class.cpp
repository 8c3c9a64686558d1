#include "core/adapters/cpython/object.h"
#include "core/adapters/kit/declared.h"
#include "core/adapters/kit/fields.h"
#include "core/libraries/shortfin/library.h"

namespace tensorloupe {
namespace {

bool matches(std::string_view name) {
  return name.find("shortfin") != std::string_view::npos &&
         (name.ends_with(".device_array") || name.ends_with(".storage"));
}

// A nanobind 2 instance has an offset, and then flags: a state, and whether the object or a pointer is there.
Reading read(const python::Object& object, std::string_view name, Part /*part*/) {
  const std::string class_name = "shortfin::array::" + std::string(name.substr(name.rfind('.') + 1));
  constexpr std::int64_t kReady = 2;
  const Value declared(declared_type(class_name), object.scope(), object.address());
  const std::int64_t flags = object.integer(4, 1);
  if ((flags & 3) != kReady) throw invalid_object(declared, "its Python object holds none");
  const Address place = object.address() + object.integer(0, 4);
  return read_held(
      {declared.type(), object.scope(), (flags & 4) != 0 ? place : object.memory().read_pointer(place)});
}

}  // namespace

PythonClass shortfin_python_class() { return {matches, read}; }

}  // namespace tensorloupe
