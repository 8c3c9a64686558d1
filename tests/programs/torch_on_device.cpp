// Faults in libtorch's C++ API, on the device of hidden_device.cpp: forward, and backward.
#include <ATen/ops/arange.h>
#include <torch/csrc/autograd/autograd.h>

int main() {
  c10::register_privateuse1_backend("hidden");
  const at::Tensor x = at::arange(6, at::kFloat).to(at::Device(at::kPrivateUse1, 0));
  const at::Tensor logs = x.neg().add(4.5).log();  // The forward fault.
  const at::Tensor weight = x.clone().requires_grad_();
  torch::autograd::backward({weight.sqrt().sum()});
  return logs.sum().item<float>() == 0 ? 1 : 0;
}
