#include "core/adapters/kit/declared.h"
#include "core/adapters/kit/rtti.h"
#include "core/adapters/registry.h"
#include "core/cpython/object.h"
#include "core/libraries/torch/library.h"

namespace tensorloupe {
namespace {

// The at::Tensor follows the header, in older releases after a flag that says whether it is borrowed.
Reading read(const python::Object& object, std::string_view /*name*/, Part part) {
  const bool is_first = mangled_class_name(object.memory(), object.pointer(0)).has_value();
  const Value held{declared_type("at::Tensor"), object.scope(), object.field(is_first ? 0 : 8)};
  Reading reading = recognize(held, part).value_or(held);
  // A class written in Python has no module in its name.
  if (auto* tensor = std::get_if<Tensor>(&reading); tensor != nullptr && object.type().name() == "Tensor")
    tensor->annotations.python_class = "torch.Tensor";
  return reading;
}

}  // namespace

PythonClass torch_python_class() {
  return {
      [](std::string_view name) { return name == "torch._C.TensorBase" || name == "torch._C._TensorBase"; },
      read, true};
}

}  // namespace tensorloupe
