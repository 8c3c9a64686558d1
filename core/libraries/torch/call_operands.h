#pragma once

#include "core/libraries/torch/device_operand.h"
#include "core/libraries/torch/repeated_call.h"
#include "core/verify/outcome.h"

namespace tensorloupe::torch {

using verify::no_reference;

// All the tensors of one call, on the host, and the inputs as they were before it. What reads them throws
// `no_reference`; or ErrorKind::Undefined, if the call has no values to verify.
class CallOperands {
 public:
  using Session = DeviceOperators::Session;

  struct Operand {
    Operand(std::size_t place, std::uint64_t impl, Session& session, const Scope& scope);

    bool is_defined() const { return values.dtype != nullptr; }
    bool has_floats() const { return is_defined() && !values.dtype->is_integer(); }

    std::size_t position;  // Among the arguments, or for a new tensor among the results.
    DeviceOperand tensor;
    LiveTensor values;  // They can be read once they are fetched, unless they do not count.
    std::uint8_t scalar_type = 0;
  };

  // At the call's entry. The second copies what it may overwrite or free, and what is on a device.
  CallOperands(const Operator& called, const RepeatedCall& call, Session& session, const Scope& scope);
  void fetch_arguments(Session& session, bool may_be_freed);

  // At its end.
  void add_outputs(const RepeatedCall& call, Session& session, const Scope& scope);
  void fetch_outputs(Session& session);

  bool is_written(std::size_t position) const;
  bool is_read(std::size_t position) const;
  std::vector<LiveTensor> float_inputs() const;

  // The first output that is on a device, or else such an argument. Null if there is none.
  const Operand* on_device() const;

  // For a finding.
  Operation operation() const;

  std::vector<Operand> arguments;
  std::vector<Operand> outputs;  // The new tensors, and then those that were written.
  std::size_t new_count = 0;

 private:
  std::vector<OperationTensor> described(std::span<const Operand> operands,
                                         const std::vector<Schema::Item>& items) const;

  const Operator& called_;
};

}  // namespace tensorloupe::torch
