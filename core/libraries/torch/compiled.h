#pragma once

#include "core/cpython/object.h"
#include "core/libraries/torch/plain_tensors.h"

namespace tensorloupe::torch {

// Of a torch.Tensor: where it has its at::Tensor.
Address tensor_field(const python::Object& object);

// For a module in which torch.compile has one fused kernel for the CPU.
Coverage compiled_kernel_in(const LoadedCode& code, PlainTensors& plain);

}  // namespace tensorloupe::torch
