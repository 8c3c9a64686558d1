#pragma once

#include "core/format/resolved_tensor.h"
#include "core/hunt/judge/call_site.h"
#include "core/operations/operation.h"
#include "core/scan/engine/job.h"

namespace tensorloupe::hunt {

struct OpenedTensor {
  OperationTensor source;
  std::optional<ResolvedTensor> tensor;
  std::optional<Error> error;  // Why not.
  bool is_on_gpu = false;      // And is no copy, so the device may still be writing it.

  bool has_floats() const;
  std::optional<Range> stored_range() const;
};

// Whether it is a weight of the model, as far as its library can tell.
bool is_parameter(const OpenedTensor& opened, const Scope& scope);

// Which call of the program an operation is.
struct OperationId {
  std::string op;
  std::string name;  // Its own, or empty.
  std::string line;  // The user's, as "train.py:3". Empty without Python.
};

// An operation with its tensors, but for those that are absent. Its inputs and its callers are found at the
// first need, which most checks never have.
class OpenOperation {
 public:
  OpenOperation(const Operation& operation, const CallSite& site);

  const Operation& operation() const { return operation_; }
  const CallSite& site() const { return site_; }
  const std::string& meaning() const { return meaning_; }
  const std::vector<OpenedTensor>& outputs() const { return outputs_; }
  const std::vector<OpenedTensor>& inputs();

  // The positions of the inputs that an output is computed from.
  std::vector<std::size_t> inputs_of(std::size_t output);

  const std::vector<StackFrame>& callers();
  std::string node_name();
  const std::vector<SourceFrame>& python();
  const ModelLocation& location();
  OperationId id();

 private:
  std::vector<OpenedTensor> open_all(const std::vector<OperationTensor>& tensors,
                                     std::string_view prefix) const;

  const Operation& operation_;
  const CallSite& site_;
  std::string meaning_;
  std::vector<OpenedTensor> outputs_;
  std::optional<std::vector<OpenedTensor>> inputs_;
  std::optional<std::vector<StackFrame>> callers_;
  std::optional<std::vector<SourceFrame>> python_;
  std::optional<ModelLocation> location_;
};

// "out", "out1", "in0"
std::string tensor_name(std::string_view prefix, std::size_t position);

// With NumPy's rules. Absent if they do not allow it.
std::optional<TensorView> broadcast_to(const TensorView& view, const Shape& shape);

// See Tracer::prepare. If the operation has run already, `earlier` has what is kept of the memory before it.
void save_overwritten_inputs(Operation& operation, const Scope& scope, std::int64_t budget, Job& job,
                             const std::shared_ptr<Memory>& earlier = nullptr);

}  // namespace tensorloupe::hunt
