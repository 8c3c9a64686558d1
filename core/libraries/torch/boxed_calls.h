#pragma once

#include "core/libraries/torch/consulted_calls.h"
#include "core/libraries/torch/references.h"

namespace tensorloupe::torch {

// Calls through torch.ops and TorchScript, which pass no function of at::_ops.
class BoxedCalls {
 public:
  BoxedCalls(const Operators& operators, Training& training, DeviceCalls& devices, References& references)
      : operators_(operators), training_(training), devices_(devices), references_(references) {}

  void add_sites(const LoadedCode& code, Coverage& coverage);

 private:
  // Null if it is not wanted.
  std::shared_ptr<const Operator> operator_of(Memory& memory, Address entry,
                                              bool Operator::* is_wanted = &Operator::is_checked) const;

  std::optional<BegunCall> read(Tracer& tracer, bool& may_write);
  Site site_at(Range code);
  void enter_from_python(Tracer& tracer);
  void find_lambda(Address scripted, Tracer& tracer);
  void add_sites_without_symbol(const LoadedCode& code, Coverage& coverage);

  const Operators& operators_;
  Training& training_;
  DeviceCalls& devices_;
  References& references_;
  bool sees_calls_ = false;
  bool is_lambda_in_place_ = true;
  std::vector<Address> searches_;  // The sites that only serve to find that lambda.
};

}  // namespace tensorloupe::torch
