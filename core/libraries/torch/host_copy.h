#pragma once

#include "core/libraries/torch/header.h"

// libtorch's tensors on any device, which its own operators copy. Their results are the values, whatever the
// tensor's dispatch keys mean. Both throw unless the user has asked for a copy.
namespace tensorloupe::torch {

// A memory with the elements of the tensor's storage, at their addresses. It copies the parts that are read.
std::shared_ptr<Memory> storage_on_device(const Value& object, Address impl, const Header& header,
                                          const Dtype& dtype);

// For a tensor that has no addresses, as on the lazy device. It is computed and copied whole.
Tensor whole_on_device(const Value& object, Address impl, const Header& header, const Dtype& dtype);

}  // namespace tensorloupe::torch
