#include "core/libraries/torch/call.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/adapters/kit/declared.h"
#include "core/adapters/kit/rtti.h"
#include "core/adapters/kit/type_name.h"
#include "core/libraries/torch/plain_tensors.h"
#include "core/libraries/torch/recipe.h"
#include "core/libraries/torch/unboxed.h"
#include "core/scan/engine/edge_items.h"

namespace tensorloupe::torch {
namespace {

// A meta tensor has no values, so none of them goes unchecked. A nested one has its parts in one buffer.
Tensor open_impl(const Scope& scope, Address impl) {
  constexpr const char* kImpl = "c10::TensorImpl";
  try {
    return tensor_at(scope, kImpl, impl);
  } catch (const Error& error) {
    const std::optional<Header> header = read_header(scope, impl, nullptr);
    if (!header) throw;
    if (header->device_type == kMetaDevice || (header->device_type != kCpuDevice && is_empty(header->sizes)))
      throw Error(ErrorKind::Undefined, error.what(), "");
    if (header->device_type != kCpuDevice) throw unread_on_device(scope);
    const Dtype* const dtype = dtype_of_scalar_type(static_cast<std::int64_t>(header->scalar_type));
    if (dtype == nullptr || mangled_class_name(*scope.memory, impl) != "N2at6native16NestedTensorImplE")
      throw;
    Tensor buffer =
        dense_tensor(Value(declared_type(kImpl), scope, impl), {header->data, header->storage_bytes}, *dtype,
                     {header->storage_bytes / dtype->byte_size});
    buffer.add_note("the parts of a nested tensor, one after the other");
    return buffer;
  }
}

// A subclass with no data of its own, such as a DTensor. Its operations call others on what it holds. A
// tensor of a lazy device has no data either, but its operations run elsewhere.
bool is_wrapper(const Scope& scope, Address impl) {
  const std::optional<Header> header = read_header(scope, impl, nullptr);
  return header && header->data.is_null() && (header->has_custom_sizes || !is_empty(header->sizes)) &&
         header->device_type != kMetaDevice && !is_lazy(header->device_type);
}

// These set every element of `self`, whatever it held.
bool ignores_self(const Operator& called) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"copy", "fill", "normal", "exponential", "cauchy", "log_normal", "geometric"});
  return called.schema.name.ends_with('_') && std::ranges::count(kNames, called.meaning) != 0;
}

// Absent if it has no such argument.
std::optional<bool> flag_named(std::string_view name, const Operator& called, CallArguments& arguments) {
  const std::vector<Schema::Item>& items = called.schema.arguments;
  const auto found = std::ranges::find(items, name, &Schema::Item::name);
  if (found == items.end()) return std::nullopt;
  return found->type != "bool" || arguments.flag(found - items.begin());
}

bool is_written(const Schema::Item& item, const Operator& called, CallArguments& arguments) {
  return item.is_written ||
         (is_running_statistic(item, called) && flag_named("training", called, arguments) == true);
}

std::optional<std::vector<double>> constants_of(const Operator& called, CallArguments& arguments,
                                                const Scope& scope) {
  std::vector<double> constants;
  for (std::size_t i = 0; i < called.schema.arguments.size(); ++i) {
    const Schema::Item& item = called.schema.arguments[i];
    std::optional<double> number;
    if (item.type.starts_with("Scalar[") || item.type.starts_with("float[")) return std::nullopt;
    if (item.type == "Scalar" || item.type == "Scalar?" || item.type == "float" || item.type == "float?") {
      number = arguments.number(i);
    } else if (called.meaning == "fill" && item.is_tensor && item.name == "value") {
      attempt([&] {
        const TensorView value = open_impl(scope, arguments.tensors(i).front()).view.opened();
        if (value.element_count() == 1 && value.dtype().kind != NumberKind::Complex)
          number = to_double(read_element(value, 0));
      });
    } else {
      continue;
    }
    if (!number) return std::nullopt;
    constants.push_back(*number);
  }
  return constants;
}

}  // namespace

std::vector<OperationTensor> tensors_of_item(const Operator& called, const Schema::Item& item,
                                             const std::vector<Address>& impls) {
  const bool is_side_by_side = called.schema.name.starts_with("_foreach_") ||
                               called.schema.name.starts_with("_fused_") || called.meaning == kUnscale;
  const bool is_list = item.is_list || impls.size() > 1;
  std::vector<OperationTensor> tensors;
  for (std::int64_t i = 0; i < std::ssize(impls); ++i) {
    tensors.push_back(tensor_of_impl(
        impls[i], is_list && !item.name.empty() ? fmt::format("{}[{}]", item.name, i) : item.name));
    if (is_list && is_side_by_side) tensors.back().member = i;
  }
  return tensors;
}

bool accumulates(const Operator& called, CallArguments& arguments) {
  return flag_named("reduce", called, arguments) == true ||
         flag_named("accumulate", called, arguments) == true;
}

bool has_no_values(const Scope& scope, Address impl) {
  const std::optional<Header> header = read_header(scope, impl, nullptr);
  return header && (header->device_type == kMetaDevice || is_wrapper(scope, impl));
}

Error unread_on_device(const Scope& scope) {
  if (scope.memory->is_own())
    return {ErrorKind::Unsupported,
            "on a device, only operations on dense tensors of up to 8 axes are checked", ""};
  return {ErrorKind::Unsupported, "it is on a device, which only the agent reads",
          "run `tensorloupe hunt -- PROGRAM`, or `tensor-hunt --fast` before `run`"};
}

OperationTensor tensor_of_impl(Address impl, std::string label) {
  return {.label = std::move(label),
          .open = [impl](const Scope& scope) { return open_impl(scope, impl); },
          .is_parameter = [impl](const Scope& scope) { return is_parameter(scope, impl); },
          .storage =
              [impl](const Scope& scope) {
                const std::optional<Header> header = read_header(scope, impl, nullptr);
                return header ? Range{header->data, header->storage_bytes} : Range{};
              },
          .object = impl};
}

Operation reader_of(std::string op, const std::vector<Address>& impls) {
  return {.op = std::move(op), .type_name = "at::Tensor", .inputs = mapped(impls, [](Address impl) {
                                                            return tensor_of_impl(impl, "");
                                                          })};
}

std::string node_name_of(const std::string& class_name) {
  if (!class_name.starts_with("torch::autograd::")) return "";
  const std::vector<std::string> wrapped = template_arguments(class_name);
  if (template_name(class_name).ends_with("::CppNode")) return wrapped.front() + "Backward";
  return wrapped.empty() ? class_name.substr(class_name.rfind(':') + 1) : "";
}

std::int64_t checked_list_length(std::int64_t length) {
  if (length >= 0 && std::cmp_less_equal(length, kLongestTensorList)) return length;
  throw Error(ErrorKind::Limit, fmt::format("a list has over {} tensors", kLongestTensorList), "");
}

// The argument of full_like only gives a shape.
bool is_input(const Schema::Item& item, const Operator& called) {
  return called.meaning != "fill" && !(item.is_written && (item.is_keyword || ignores_self(called)));
}

bool is_running_statistic(const Schema::Item& item, const Operator& called) {
  return item.name.starts_with("running_") && called.meaning.ends_with("batch_norm");
}

std::size_t most_checked_results(const Operator& called) {
  // The others are scratch space for the backward pass, in which -inf is normal.
  if (called.meaning == "ctc_loss" ||
      (called.meaning.starts_with("scaled_dot_product") && !called.meaning.ends_with("backward")))
    return 1;
  // Its last is a workspace, which is not all written.
  return called.meaning == "mkldnn_rnn_layer" ? 3 : SIZE_MAX;
}

Operation operation_of(const Operator& called) {
  const std::string& name = called.schema.name;
  return {.op = name.find(':') == std::string::npos ? "aten::" + name : name,
          .meaning = called.meaning,
          .type_name = "at::Tensor",
          .is_verifiable = called.signature.parameters.size() == called.types.size()};
}

Operation read_call(const Operator& called, CallArguments& arguments, const Scope& scope) {
  Operation operation = operation_of(called);
  for (std::size_t i = 0; i < called.schema.arguments.size(); ++i) {
    const Schema::Item& item = called.schema.arguments[i];
    if (!holds_operands(item)) continue;
    const std::vector<Address> impls = arguments.tensors(i);
    std::vector<OperationTensor> tensors = tensors_of_item(called, item, impls);
    const bool is_wrapped = !arguments.are_plain && !impls.empty() && is_wrapper(scope, impls.front());
    operation.has_inner_operations = operation.has_inner_operations || is_wrapped;
    if (is_written(item, called, arguments) && !is_wrapped) {
      for (const OperationTensor& tensor : tensors) operation.outputs.emplace_back(tensor).is_in_place = true;
    }
    for (std::size_t k = 0; k < impls.size(); ++k) tensors[k].may_be_freed = arguments.owns(impls[k]);
    if (is_input(item, called))
      operation.inputs.insert(operation.inputs.end(), tensors.begin(), tensors.end());
  }
  // Only a case needs the indices, and what is filled in. They come last, since the judge knows the others by
  // their positions.
  for (std::size_t i = 0; arguments.wants_recipe && i < called.schema.arguments.size(); ++i) {
    if (const Schema::Item& item = called.schema.arguments[i];
        item.is_tensor && is_needed_to_repeat(item, called) &&
        !(holds_operands(item) && is_input(item, called)))
      std::ranges::move(tensors_of_item(called, item, arguments.tensors(i)),
                        std::back_inserter(operation.inputs));
  }
  if (arguments.wants_recipe) operation.recipe = recipe_of(called, arguments, scope);
  if (accumulates(called, arguments)) operation.meaning += "_accumulate";
  operation.constants = constants_of(called, arguments, scope);
  return operation;
}

void add_results(Operation& operation, const Operator& called, const Scope& scope,
                 const std::function<std::vector<Address>(std::size_t)>& results) {
  std::vector<OperationTensor> made;
  for (std::size_t i = 0; i < std::min(called.schema.results.size(), most_checked_results(called)); ++i) {
    const Schema::Item& item = called.schema.results[i];
    if (!is_new_tensor(item)) continue;
    std::vector<Address> impls = results(i);
    if (operation.has_inner_operations)
      std::erase_if(impls, [&](Address impl) { return is_wrapper(scope, impl); });
    std::ranges::move(tensors_of_item(called, item, impls), std::back_inserter(made));
  }
  operation.outputs.insert(operation.outputs.begin(), made.begin(), made.end());
}

void check_on_return(Operation operation, Tracer& tracer, std::function<void(Operation&, Tracer&)> finish) {
  tracer.prepare(operation);
  const bool shows_inner_calls = operation.has_inner_operations;
  Tracer::Handler leave = [operation = std::move(operation),
                           finish = std::move(finish)](Tracer& later) mutable {
    try {
      finish(operation, later);
    } catch (const Error& error) {
      return later.skip(operation.op, error.what());
    }
    later.check(operation);
  };
  tracer.on_return(std::move(leave), shows_inner_calls);
}

}  // namespace tensorloupe::torch
