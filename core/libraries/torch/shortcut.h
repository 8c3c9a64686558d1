#pragma once

#include "core/libraries/torch/device_calls.h"
#include "core/libraries/torch/operators.h"

// The agent's way through a call of at::_ops::NAME::call.
namespace tensorloupe::torch {

// `enter` is the site's handler. Null if a type of its arguments is not known.
std::shared_ptr<Shortcut> shortcut_of(std::shared_ptr<const Operator> called, PlainTensors& plain,
                                      Training& training, DeviceCalls& devices, Tracer::Handler enter);

}  // namespace tensorloupe::torch
