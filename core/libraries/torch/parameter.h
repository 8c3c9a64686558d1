#pragma once

#include "core/target/value.h"

namespace tensorloupe::torch {

// Whether a c10::TensorImpl is an nn.Parameter, a leaf that requires a gradient, or a view of either.
bool is_parameter(const Scope& scope, Address impl);

}  // namespace tensorloupe::torch
