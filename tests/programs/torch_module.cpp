// A torch::nn::Module, whose own accessors name its tensors.
#include <torch/nn/modules/container/modulelist.h>
#include <torch/nn/modules/container/sequential.h>
#include <torch/nn/modules/linear.h>

#include "oracle.h"

namespace nn = torch::nn;

struct Block : nn::Module {
  nn::Linear up{nullptr};
  torch::Tensor mask;
  torch::Tensor cache = torch::rand(2);

  Block() {
    up = register_module("up", nn::Linear(nn::LinearOptions(2, 3).bias(false)));
    register_module("down proj", nn::Sequential(nn::Linear(3, 4), nn::Linear(4, 2)));
    register_parameter("gain", torch::rand(2));
    mask = register_buffer("cache", torch::rand(3));
  }
};

struct Net : nn::Cloneable<Net> {
  void reset() override {}

  nn::ModuleList layers = register_module("layers", nn::ModuleList(Block(), Block()));
  nn::Linear head = register_module("head", nn::Linear(2, 1));
};

namespace {

void report(const std::string& name, const torch::Tensor& tensor) {
  expect_items(name.c_str(), "float32", tensor.sizes().vec(), tensor.contiguous().data_ptr<float>());
}

}  // namespace

int main() {
  torch::manual_seed(0);
  const auto model = std::make_shared<Net>();
  model->head(torch::ones(2)).sum().backward();
  for (const auto& parameter : model->named_parameters()) {
    report(parameter.key(), parameter.value());
    if (parameter->grad().defined()) report(parameter.key() + " --grad", parameter->grad());
  }
  for (const auto& buffer : model->named_buffers()) report(buffer.key(), buffer.value());
  for (const int i : {0, 1})
    report("layers." + std::to_string(i) + ".unregistered", model->layers[i]->as<Block>()->cache);

  const nn::Module* const base = model.get();
  const nn::Linear linear = model->head;
  const nn::Linear empty{nullptr};
  keep(model, base, linear, empty);
  stop_here("main");
  keep(model, base, linear, empty);
}
