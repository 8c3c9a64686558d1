#pragma once

#include "core/libraries/torch/device_calls.h"

// Calls that only the ordinary readers can make out, wherever their tensors are.
namespace tensorloupe::torch {

struct BegunCall {
  Operation operation;
  DeviceRecord::Finish finish;
  bool may_choose_device;  // Its results may be on one, though no argument is.
};

// Absent if the call needs no check, or can have none. It sets the flag if that may overwrite a tensor.
using ReadCall = std::function<std::optional<BegunCall>(Tracer& tracer, bool& may_write)>;

Site consulted_site(Range code, Site::Use use, DeviceCalls& devices, const ReadCall& read);

}  // namespace tensorloupe::torch
