#pragma once

#include "core/libraries/torch/call_operands.h"
#include "core/libraries/torch/reference_rules.h"
#include "core/verify/trial.h"

namespace tensorloupe::torch {

// One call under --verify, from its entry to its verdict. It lives under the agent's lock, and throws as
// CallOperands does.
class VerifiedCall {
 public:
  using Session = DeviceOperators::Session;

  VerifiedCall(const Operator& called, const ReferenceRule& rule, const RepeatedCall& call, Session& session,
               const Scope& scope, bool saves_case);

  // Absent if the reference has drawn random numbers, which it has then given back.
  struct Verdict {
    verify::Kernel kernel;
    verify::Outcome outcome;
    verify::Basis basis;
  };
  std::optional<Verdict> finish(Session& session, const Scope& scope, const verify::Limits& limits,
                                const Team* team);

  // For a finding.
  Operation operation() const;

 private:
  class Reference;

  verify::Precision precision(Session& session) const;
  bool is_large_product() const;
  Verdict judge(Reference& reference, const verify::Limits& limits, bool is_sampled) const;

  const Operator& called_;
  ReferenceRule rule_;
  CallOperands operands_;
  std::unique_ptr<RepeatedCall> call_;
  std::vector<std::pair<std::size_t, json::Json>> dtype_arguments_;
  std::optional<Operation::Recipe> recipe_;
  bool accumulates_ = false;
  bool is_unordered_ = false;
};

}  // namespace tensorloupe::torch
