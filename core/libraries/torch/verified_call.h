#pragma once

#include "core/libraries/torch/device_operand.h"
#include "core/libraries/torch/reference_rules.h"
#include "core/libraries/torch/repeated_call.h"
#include "core/verify/trial.h"

namespace tensorloupe::torch {

// One call under --verify, from its entry to its verdict. It lives under the agent's lock. Each step throws
// what completes "it is not verified, as"; or ErrorKind::Undefined, if it has no values to verify.
class VerifiedCall {
 public:
  using Session = DeviceOperators::Session;

  // Copies what the call may overwrite or free, and what is on a device.
  VerifiedCall(const Operator& called, const ReferenceRule& rule, const RepeatedCall& call, Session& session,
               const Scope& scope, bool saves_case);

  bool has_device() const;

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
  struct Operand {
    std::size_t position;  // Among the arguments, or for a new tensor among the results.
    DeviceOperand tensor;
    LiveTensor values;  // On the host. They are not there, if they do not count.
    std::uint8_t scalar_type = 0;

    bool is_defined() const { return values.dtype != nullptr; }
    bool has_floats() const { return is_defined() && !values.dtype->is_integer(); }
  };

  // The dtype of the reference's floats.
  enum class Width : std::uint8_t { Double, Single, Own };

  // The reference's outputs, in the order of `outputs_`. One that it lacks has no dtype.
  struct Run {
    std::vector<DeviceOperators::Held> held;
    std::vector<LiveTensor> outputs;
  };

  static Operand read(std::size_t position, std::uint64_t impl, Session& session, const Scope& scope);
  static void fetch(Operand& operand, Session& session, bool must_copy);
  bool is_written(std::size_t position) const;
  bool is_read(std::size_t position) const;
  void read_outputs(Session& session, const Scope& scope);
  void fetch_outputs(Session& session);
  std::vector<LiveTensor> float_inputs() const;
  verify::Precision precision(Session& session) const;
  bool is_large_product() const;
  RepeatedCall::Changes changes_at(Width width) const;
  Run run(Session& session, const Scope& scope, Width width, const std::vector<LiveTensor>& operands,
          verify::Nudge* nudge) const;
  Verdict judge(Session& session, const Scope& scope, const verify::Limits& limits, bool is_sampled) const;

  const Operator& called_;
  const ReferenceRule& rule_;
  std::unique_ptr<RepeatedCall> call_;
  std::vector<Operand> arguments_;
  std::vector<Operand> outputs_;  // The new tensors, and then those that were written.
  std::size_t new_count_ = 0;
  std::vector<std::pair<std::size_t, json::Json>> dtype_arguments_;
  std::optional<Operation::Recipe> recipe_;
  const Team* team_ = nullptr;
  bool accumulates_ = false;
  bool is_unordered_ = false;
};

}  // namespace tensorloupe::torch
