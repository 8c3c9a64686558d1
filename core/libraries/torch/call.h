#pragma once

#include "core/libraries/torch/operators.h"

// One call of an operator, as an Operation, whether its arguments are boxed or not.
namespace tensorloupe::torch {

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

  // As JSON has it, with a dtype, a device and the like as their numbers. A tensor is a `tensor_value`, and
  // what JSON lacks is an object with the key "complex" or "unknown".
  virtual json::Json value(std::size_t position) = 0;

  // Whether nothing but the call holds that tensor.
  virtual bool owns(Address /*impl*/) { return false; }

  bool are_plain = false;  // Then none is a subclass that wraps others, which takes long to find out.
  bool wants_recipe = false;
};

inline json::Json tensor_value(Address impl) { return {{"impl", impl.value}}; }

// A list of optional tensors holds indices.
inline bool holds_operands(const Schema::Item& item) { return item.is_tensor && item.type != "Tensor?[]"; }
inline bool is_new_tensor(const Schema::Item& result) { return result.is_tensor && !result.is_alias; }

// Whether the values that this argument has before the call count.
bool is_input(const Schema::Item& item, const Operator& called);

// The judge takes the value that is filled in for a constant, even if it is a tensor.
inline bool is_needed_to_repeat(const Schema::Item& item, const Operator& called) {
  return item.name == "value" || is_input(item, called);
}

// Batch normalisation changes those in training, though its older schemas do not say so.
bool is_running_statistic(const Schema::Item& item, const Operator& called);

std::size_t most_checked_results(const Operator& called);

// As index_put and scatter may, which otherwise only move elements.
bool accumulates(const Operator& called, CallArguments& arguments);

// Whether it is a meta tensor, or a subclass whose operations call others on what it holds.
bool has_no_values(const Scope& scope, Address impl);

std::vector<OperationTensor> tensors_of_item(const Operator& called, const Schema::Item& item,
                                             const std::vector<Address>& impls);

// With no tensors yet.
Operation operation_of(const Operator& called);

// With the arguments that it writes as its outputs.
Operation read_call(const Operator& called, CallArguments& arguments, const Scope& scope);

// `results` gives the tensors of one, by its position. The results that are new tensors come before the
// arguments that were written.
void add_results(Operation& operation, const Operator& called, const Scope& scope,
                 const std::function<std::vector<Address>(std::size_t)>& results);

// At the entry of a call. `finish` adds its results once it has returned.
void check_on_return(Operation operation, Tracer& tracer, std::function<void(Operation&, Tracer&)> finish);

// Why a tensor on a device cannot be opened as it lies.
Error unread_on_device(const Scope& scope);

OperationTensor tensor_of_impl(Address impl, std::string label);

// Something that only looks at those tensors.
Operation reader_of(std::string op, const std::vector<Address>& impls);

// Of a class such as torch::autograd::generated::LogBackward0. Empty if that is no node, or only wraps one.
std::string node_name_of(const std::string& class_name);

// Throws unless a list may be so long.
std::int64_t checked_list_length(std::int64_t length);

// Whether a c10::TensorImpl is an nn.Parameter, a leaf that requires a gradient, or a view of either.
bool is_parameter(const Scope& scope, Address impl);

}  // namespace tensorloupe::torch
