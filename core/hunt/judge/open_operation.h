#pragma once

#include "core/format/resolved_tensor.h"
#include "core/operations/operations.h"
#include "core/scan/engine/job.h"

namespace tensorloupe::hunt {

struct OpenedTensor {
  OperationTensor source;
  std::optional<ResolvedTensor> tensor;
  std::optional<Error> error;  // Why not.

  bool has_floats() const;
  std::optional<Range> stored_range() const;
};

// An operation's tensors, without those that are absent. Most checks never need the inputs.
class OpenOperation {
 public:
  OpenOperation(const Operation& operation, Scope scope);

  const Operation& operation() const { return operation_; }
  const Scope& scope() const { return scope_; }
  const std::string& meaning() const { return meaning_; }
  const std::vector<OpenedTensor>& outputs() const { return outputs_; }
  const std::vector<OpenedTensor>& inputs();

  // The positions of the inputs that an output is computed from.
  std::vector<std::size_t> inputs_of(std::size_t output);

 private:
  std::vector<OpenedTensor> open_all(const std::vector<OperationTensor>& tensors,
                                     std::string_view prefix) const;

  const Operation& operation_;
  Scope scope_;
  std::string meaning_;
  std::vector<OpenedTensor> outputs_;
  std::optional<std::vector<OpenedTensor>> inputs_;
};

// "out", "out1", "in0"
std::string tensor_name(std::string_view prefix, std::size_t position);

// With NumPy's rules. Absent if they do not allow it.
std::optional<TensorView> broadcast_to(const TensorView& view, const Shape& shape);

// See Tracer::prepare.
void save_overwritten_inputs(Operation& operation, const Scope& scope, Job& job);

}  // namespace tensorloupe::hunt
