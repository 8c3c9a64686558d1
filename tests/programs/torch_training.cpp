// Faults in libtorch's C++ API: forward, in a tuple, and backward on another thread.
#include <ATen/ATen.h>
#include <torch/csrc/autograd/autograd.h>

#include <thread>

#include "oracle.h"

int main() {
  const at::Tensor x = at::arange(6, at::kFloat).reshape({2, 3});
  const at::Tensor masked = x.masked_fill(x > 4, -HUGE_VAL).softmax(1);
  const at::Tensor logs = (4.5 - x).log();  // The forward fault.
  const at::Tensor sum = (logs + masked).sum();
  const auto normalised = at::native_layer_norm(x, {3}, {}, {}, -1);
  const at::Tensor weight = x.clone().requires_grad_();
  const at::Tensor loss = weight.sqrt().sum();
  std::thread([&] { torch::autograd::backward({loss}); }).join();
  keep(sum, normalised);
}
