#include "core/adapters/kit/declared.h"
#include "core/adapters/kit/rtti.h"
#include "core/adapters/registry.h"
#include "core/libraries/torch/compiled.h"
#include "core/libraries/torch/library.h"

namespace tensorloupe {
namespace {

Reading read(const python::Object& object, std::string_view /*name*/, Part part) {
  const Value held{declared_type("at::Tensor"), object.scope(), torch::tensor_field(object)};
  Reading reading = recognize(held, part).value_or(held);
  // A class written in Python has no module in its name.
  if (auto* tensor = std::get_if<Tensor>(&reading); tensor != nullptr && object.type().name() == "Tensor")
    tensor->annotations.python_class = "torch.Tensor";
  return reading;
}

}  // namespace

// It follows the header, in older releases after a flag that says whether it is borrowed.
Address torch::tensor_field(const python::Object& object) {
  return object.field(mangled_class_name(object.memory(), object.pointer(0)) ? 0 : 8);
}

PythonClass torch_python_class() {
  return {
      [](std::string_view name) { return name == "torch._C.TensorBase" || name == "torch._C._TensorBase"; },
      read, true};
}

}  // namespace tensorloupe
