#pragma once

#include "core/libraries/torch/device_calls.h"
#include "core/libraries/torch/operators.h"

namespace tensorloupe::torch {

// Calls through torch.ops and TorchScript, which pass no function of at::_ops.
class BoxedCalls {
 public:
  BoxedCalls(const Operators& operators, PlainTensors& plain, Training& training, DeviceCalls& devices)
      : operators_(operators), plain_(plain), training_(training), devices_(devices) {}

  void add_sites(const LoadedCode& code, Coverage& coverage);

 private:
  class AgentsWay;

  // A call at its entry.
  struct Begun {
    Operation operation;
    DeviceRecord::Finish finish;
    bool may_choose_device;
  };

  // Null if it needs no check.
  std::shared_ptr<const Operator> operator_of(Memory& memory, Address entry) const;

  // Absent if it needs no check, or cannot have one. It may then overwrite a tensor all the same.
  std::optional<Begun> read(Tracer& tracer, bool& may_write);
  static void check(Begun begun, Tracer& tracer);
  Site site_at(Range code);
  void enter_from_python(Tracer& tracer);
  void find_lambda(Address scripted, Tracer& tracer);
  void add_sites_without_symbol(const LoadedCode& code, Coverage& coverage);

  const Operators& operators_;
  PlainTensors& plain_;
  Training& training_;
  DeviceCalls& devices_;
  bool sees_calls_ = false;
  bool is_lambda_in_place_ = true;
  std::vector<Address> searches_;  // The sites that only serve to find that lambda.
};

}  // namespace tensorloupe::torch
