// PyObject, and the handles of pybind11 and nanobind. docs/types.md lists the versions checked.
// This file finds the object's class, and hands a C++ object inside it to that library's adapter.
#include <fmt/core.h>

#include "core/adapters/kit/fields.h"
#include "core/cpython/names.h"
#include "core/libraries/python/buffers.h"
#include "core/libraries/python/library.h"

namespace tensorloupe {
namespace {

using python::Object;

template <Reading (*read)(const Object&)>
Reading read_values(const Object& object, std::string_view /*name*/, Part /*part*/) {
  return read(object);
}

List list_of(const Object& object, const Object::Items& items, const std::string& class_name) {
  return {fmt::format("a Python {} of length {}", class_name, items.count), items.count,
          [=](std::int64_t index) {
            return python::value_at(object.scope(),
                                    object.memory().read_pointer(items.first + checked_multiply(index, 8)));
          }};
}

// An int's digits are not its value, so this is a copy.
Tensor read_number(const Object& object, const std::string& class_name) {
  const std::optional<Scalar> number = python::number(object.scope(), object.address());
  if (!number)
    throw Error(ErrorKind::Unsupported, "the Python int has over 60 bits",
                "keep it as a float in a variable");
  const auto* const whole = std::get_if<std::int64_t>(&*number);
  Tensor tensor{whole == nullptr ? view_of_items(std::vector{to_double(*number)}, dtype_named("float64"))
                : object.is_a("bool")
                    ? view_of_items(std::vector{static_cast<std::uint8_t>(*whole)}, dtype_named("bool"))
                    : view_of_items(std::vector{*whole}, dtype_named("int64"))};
  tensor.view = tensor.view.with(tensor.view.address(), {});
  tensor.annotations.python_class = class_name;
  return tensor;
}

template <Part part>
Reading read_object(const Value& value) {
  const Object object(value.scope(), value.address());
  const std::vector<std::string> names = object.class_names();
  for (const std::string& name : names) {
    const PythonClass* const known = python::class_named(name);
    if (known == nullptr) continue;
    if (part == Part::Gradient && !known->has_gradient) throw no_gradient();
    if (object.looks_freed())
      throw Error(ErrorKind::Freed, fmt::format("the {} was freed", name),
                  "stop while a reference to it is held");
    Reading reading = known->read(object, name, part);
    if (auto* tensor = std::get_if<Tensor>(&reading);
        tensor != nullptr && tensor->annotations.python_class.empty())
      tensor->annotations.python_class = names.front();
    return reading;
  }
  if (object.is_a("int") || object.is_a("float")) {
    if (part == Part::Gradient) throw no_gradient();
    return read_number(object, names.front());
  }
  if (const auto items = object.items(); items && items->count >= 0)
    return list_of(object, *items, names.front());
  throw Error(ErrorKind::NotATensor, fmt::format("it is a Python {}, not a tensor", names.front()),
              "name a tensor or an array in it, which tensor-list py:NAME finds");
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

std::vector<PythonClass> python_buffer_classes() {
  return {
      {[](std::string_view name) { return name == "numpy.ndarray"; }, read_values<python::read_ndarray>},
      {[](std::string_view name) { return name == "array.array"; }, read_values<python::read_array>},
      {[](std::string_view name) { return name == "memoryview"; }, read_values<python::read_memoryview>},
      {.matches = [](std::string_view name) { return name == "bytes"; },
       .read = read_values<python::read_bytes>,
       .is_mostly_text = true},
      {[](std::string_view name) { return name == "bytearray"; }, read_values<python::read_bytearray>},
      {python::is_scalar_class, python::read_scalar},
  };
}

std::span<const Adapter> python_adapters() { return kAdapters; }

}  // namespace tensorloupe
