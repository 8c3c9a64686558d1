// PyTorch's own header of a module, compiled with libc++. No libtorch here is built so, hence the
// definitions.
#include <torch/nn/module.h>

#include "oracle.h"

namespace torch::nn {

Module::Module() : parameters_("Parameter"), buffers_("Buffer"), children_("Submodule") {}
// NOLINTNEXTLINE(performance-unnecessary-value-param): the header has it so.
Tensor& Module::register_buffer(std::string name, Tensor tensor) { return buffers_.insert(name, tensor); }
// The first virtual function brings the vtable.
std::shared_ptr<Module> Module::clone(const optional<Device>& /*device*/) const { return nullptr; }

}  // namespace torch::nn

int main() {
  torch::nn::Module model;
  const auto child = model.register_module("child", std::make_shared<torch::nn::Module>());
  const at::Tensor first = model.register_buffer("brief", at::arange(3.0F, at::kFloat));
  const at::Tensor second = child->register_buffer("a_name_too_long_to_stay_in_its_string", first + 5);
  expect_items("model.brief", "float32", {3}, first.data_ptr<float>());
  expect_items("model.child.a_name_too_long_to_stay_in_its_string", "float32", {3}, second.data_ptr<float>());
  stop_here("main");
  keep(model);
}
