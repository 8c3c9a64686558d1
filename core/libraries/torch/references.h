#pragma once

#include "core/libraries/torch/device_calls.h"
#include "core/libraries/torch/reference_rules.h"
#include "core/libraries/torch/repeated_call.h"

namespace tensorloupe::torch {

// --verify for PyTorch. At the end of a call, the agent makes it again on the CPU, with contiguous copies of
// its operands in float64. It calls the very function that it has hooked, so it needs to know only those
// arguments that change.
class References {
 public:
  explicit References(DeviceCalls& devices) : devices_(devices) {}

  // A Site's `verifier`.
  std::function<bool(LiveCall&)> for_unboxed(const std::shared_ptr<const Operator>& called);

  // `find` gives the operator of a call and its OperatorEntry, or null if there is nothing to verify.
  using Found = std::pair<std::shared_ptr<const Operator>, Address>;
  std::function<bool(LiveCall&)> for_boxed(std::function<Found(LiveCall&, const Scope&)> find);

  void after_fork() { running_ = 0; }

 private:
  class Pending;

  bool enter(LiveCall& call, FunctionRef<void(const Scope&)> work);
  void begin(LiveCall& call, const Scope& scope, const Found& found, const RepeatedCall& repeated);
  const ReferenceRule& rule_of(const Operator& called);

  DeviceCalls& devices_;
  std::unordered_map<const Operator*, ReferenceRule> rules_;
  std::atomic<std::int64_t> running_ = 0;  // Calls that are being verified.
};

}  // namespace tensorloupe::torch
