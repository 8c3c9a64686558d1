#pragma once

#include "core/libraries/torch/operators.h"

// One call of an operator, as an Operation, whether its arguments are boxed or not.
namespace tensorloupe::torch {

inline constexpr std::int64_t kLongestTensorList = 1 << 16;

// By their positions in the schema.
class CallArguments {
 public:
  virtual ~CallArguments() = default;

  // The c10::TensorImpl of each tensor in it.
  virtual std::vector<Address> tensors(std::size_t position) = 0;
  virtual bool flag(std::size_t position) = 0;

  // Of a Scalar or a float, which may be optional. 0 if it is absent or a truth value, and absent if it
  // cannot be read.
  virtual std::optional<double> number(std::size_t position) = 0;

  // Whether nothing but the call holds that tensor.
  virtual bool owns(Address /*impl*/) { return false; }
};

// With no tensors yet.
Operation operation_of(const Operator& called);

// With the arguments that it writes as its outputs.
Operation read_call(const Operator& called, CallArguments& arguments, const Scope& scope);

// `results` gives the tensors of one, by its position. The results that are new tensors come before the
// arguments that were written. With `are_arguments_known` those are not looked for here.
void add_results(Operation& operation, const Operator& called, const Scope& scope,
                 const std::function<std::vector<Address>(std::size_t)>& results, bool are_arguments_known);

// At the entry of a call. `finish` adds its results once it has returned.
void check_on_return(Operation operation, Tracer& tracer, std::function<void(Operation&, Tracer&)> finish);

OperationTensor tensor_of_impl(Address impl, std::string label);

// Throws unless a list may be so long.
std::int64_t checked_list_length(std::int64_t length);

// Whether a c10::TensorImpl is an nn.Parameter, a leaf that requires a gradient, or a view of either.
bool is_parameter(const Scope& scope, Address impl);

// Where the CPU's process groups, Gloo and MPI, start a collective.
void add_collectives(const LoadedCode& code, std::vector<Site>& sites);

}  // namespace tensorloupe::torch
