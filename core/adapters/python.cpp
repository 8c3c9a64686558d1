// PyObject, and the handles of pybind11 and nanobind. docs/types.md lists the versions checked.
// This file finds the object's class, and hands a C++ object inside it to that library's adapter.
#include <fmt/core.h>

#include "core/adapters/declared.h"
#include "core/adapters/fields.h"
#include "core/adapters/python_buffers.h"
#include "core/adapters/registry.h"
#include "core/adapters/rtti.h"

namespace tensorloupe {
namespace {

using python::Object;

// The at::Tensor follows the header, in older releases after a flag that says whether it is borrowed.
Reading read_torch(const Object& object, Part part) {
  const bool is_first = mangled_class_name(object.memory(), object.pointer(0)).has_value();
  const Value tensor{declared_type("at::Tensor"), object.scope(), object.field(is_first ? 0 : 8)};
  return recognize(tensor, part).value_or(tensor);
}

// A nanobind 2 instance has an offset, and then flags: a state, and whether the object or a pointer is there.
Reading read_bound(const Object& object, const std::string& class_name) {
  constexpr std::int64_t kReady = 2;
  const Value declared(declared_type(class_name), object.scope(), object.address());
  const std::int64_t flags = object.integer(4, 1);
  if ((flags & 3) != kReady) throw invalid_object(declared, "its Python object holds none");
  const Address place = object.address() + object.integer(0, 4);
  return read_held(
      {declared.type(), object.scope(), (flags & 4) != 0 ? place : object.memory().read_pointer(place)});
}

std::optional<std::function<Reading()>> reader_for(const Object& object, std::string_view name, Part part) {
  if (name == "numpy.ndarray") return [=] { return python::read_ndarray(object); };
  if (name == "array.array") return [=] { return python::read_array(object); };
  if (name == "memoryview") return [=] { return python::read_memoryview(object); };
  if (name == "torch._C.TensorBase" || name == "torch._C._TensorBase")
    return [=] { return read_torch(object, part); };
  const std::string last(name.substr(name.rfind('.') + 1));
  if (name.find("shortfin") != std::string_view::npos && (last == "device_array" || last == "storage"))
    return [=] { return read_bound(object, "shortfin::array::" + last); };
  return std::nullopt;
}

List list_of(const Object& object, const Object::Items& items, const std::string& class_name) {
  return {fmt::format("a Python {} of length {}", class_name, items.count), items.count,
          [=](std::int64_t index) {
            return python::value_at(object.scope(),
                                    object.memory().read_pointer(items.first + checked_multiply(index, 8)));
          }};
}

template <Part part>
Reading read_object(const Value& value) {
  const Object object(value.scope(), value.address());
  const std::vector<std::string> names = object.class_names();
  for (const std::string& name : names) {
    const auto read = reader_for(object, name, part);
    if (!read) continue;
    if (part == Part::Gradient && !name.starts_with("torch.")) throw no_gradient();
    if (object.looks_freed())
      throw Error(ErrorKind::Freed, fmt::format("the {} was freed", name),
                  "stop while a reference to it is held");
    Reading reading = (*read)();
    // A class written in Python has no module in its name.
    if (auto* tensor = std::get_if<Tensor>(&reading))
      tensor->native.python_class = names.front() == "Tensor" ? "torch.Tensor" : names.front();
    return reading;
  }
  if (const auto items = object.items(); items && items->count >= 0)
    return list_of(object, *items, names.front());
  throw Error(ErrorKind::NotATensor, fmt::format("it is a Python {}, not a tensor", names.front()),
              "name an ndarray, an array.array, a memoryview, a torch.Tensor or a shortfin array");
}

// A handle is only its pointer.
Reading read_handle(const Value& handle) {
  const Address object = handle.home()->read_pointer(handle.address());
  if (object.is_null()) throw null_pointer();
  return python::value_at(handle.scope(), object);
}

using Role = Adapter::Role;
constexpr Adapter for_object(std::string_view name) {
  return {name, read_object<Part::Values>, Role::Library, 0, read_object<Part::Gradient>};
}

constexpr auto kAdapters = std::to_array<Adapter>({
    for_object(kPythonTypeName),
    for_object("_object"),
    for_object("tagPyArrayObject"),
    for_object("tagPyArrayObject_fields"),
    for_object("THPVariable"),
    {"pybind11::handle", read_handle, Role::Library, 1},
    {"pybind11::object", read_handle, Role::Library, 1},
    {"pybind11::buffer", read_handle, Role::Library, 1},
    {"pybind11::array", read_handle, Role::Library, 1},
    {"pybind11::array_t", read_handle, Role::Library, 1},
    {"nanobind::handle", read_handle, Role::Library, 1},
    {"nanobind::object", read_handle, Role::Library, 1},
});

}  // namespace

std::span<const Adapter> python_adapters() { return kAdapters; }

}  // namespace tensorloupe
