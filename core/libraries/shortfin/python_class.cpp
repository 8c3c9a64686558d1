#include "core/adapters/kit/declared.h"
#include "core/adapters/kit/fields.h"
#include "core/cpython/object.h"
#include "core/libraries/shortfin/library.h"

namespace tensorloupe {
namespace {

bool matches(std::string_view name) {
  return name.find("shortfin") != std::string_view::npos &&
         (name.ends_with(".device_array") || name.ends_with(".storage"));
}

Reading read(const python::Object& object, std::string_view name, Part /*part*/) {
  const std::string class_name = "shortfin::array::" + std::string(name.substr(name.rfind('.') + 1));
  const Value declared(declared_type(class_name), object.scope(), object.address());
  const std::optional<Address> held = python::nanobind_object(object);
  if (!held) throw invalid_object(declared, "its Python object holds none");
  return read_held({declared.type(), object.scope(), *held});
}

}  // namespace

PythonClass shortfin_python_class() { return {matches, read}; }

}  // namespace tensorloupe
