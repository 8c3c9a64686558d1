#include "core/libraries/torch/call_operands.h"

#include <set>

namespace tensorloupe::torch {
namespace {

using Operand = CallOperands::Operand;

DeviceOperand dense_operand(std::uint64_t impl, PlainTensors& plain, const Scope& scope) {
  plain.learn(scope, {impl});
  const PlainTensors::Kind kind = plain.kind_of(impl);
  LiveTensor live;
  if (kind == PlainTensors::Kind::Undefined ||
      (kind != PlainTensors::Kind::Unknown && plain.read(impl, kind, live) && live.dtype->bits == 0))
    return {plain, {impl}};
  if (has_no_values(scope, {impl})) throw Error(ErrorKind::Undefined, "", "");
  throw no_reference(
      "a tensor is sparse, nested, quantized, conjugated, under torch.func.grad, or of over 8 axes");
}

void fetch_operand(Operand& operand, CallOperands::Session& session, bool must_copy) {
  if (operand.is_defined() && (must_copy || operand.values.is_on_device))
    operand.values = operand.tensor.copy_now(session);
}

}  // namespace

Operand::Operand(std::size_t place, std::uint64_t impl, Session& session, const Scope& scope)
    : position(place), tensor(dense_operand(impl, session.plain(), scope)), values(tensor.live) {
  if (is_defined()) scalar_type = load<std::uint8_t>(impl + session.plain().layout().data_type);
}

CallOperands::CallOperands(const Operator& called, const RepeatedCall& call, Session& session,
                           const Scope& scope)
    : called_(called) {
  const std::vector<Schema::Item>& items = called.schema.arguments;
  for (std::size_t i = 0; i < items.size(); ++i) {
    const auto add = [&](std::uint64_t impl) {
      return arguments.emplace_back(i, impl, session, scope), true;
    };
    if (items[i].is_tensor && !call.each_tensor(i, add))
      throw no_reference("its list of tensors is boxed, or too long");
  }
}

// A kernel may replace the tensors in a list of indices.
void CallOperands::fetch_arguments(Session& session, bool may_be_freed) {
  std::set<std::uint64_t> written;
  for (const Operand& argument : arguments) {
    if (is_written(argument.position)) written.insert(argument.tensor.storage);
  }
  for (Operand& argument : arguments) {
    argument.tensor.is_overwritten = written.contains(argument.tensor.storage);
    const bool is_index = !holds_operands(called_.schema.arguments[argument.position]);
    if (is_read(argument.position))
      fetch_operand(argument, session, argument.tensor.is_overwritten || may_be_freed || is_index);
  }
}

void CallOperands::add_outputs(const RepeatedCall& call, Session& session, const Scope& scope) {
  for (std::size_t i = 0; i < std::min(called_.schema.results.size(), most_checked_results(called_)); ++i) {
    for (const std::uint64_t impl : call.results(i)) outputs.emplace_back(i, impl, session, scope);
  }
  new_count = outputs.size();
  for (const Operand& argument : arguments) {
    if (is_written(argument.position))
      outputs.emplace_back(argument.position, argument.tensor.impl, session, scope);
  }
  if (std::ranges::none_of(outputs, [](const Operand& one) { return one.tensor.range().size != 0; }))
    throw Error(ErrorKind::Undefined, "", "");
}

// A copy to the host may not have waited.
void CallOperands::fetch_outputs(Session& session) {
  const Operand* const source = on_device();
  if (source != nullptr && outputs.front().tensor.kind == PlainTensors::Kind::Plain)
    attempt([&] { session.wait_for(session.current_stream(source->tensor.device)); });
  for (Operand& output : outputs) fetch_operand(output, session, false);
}

bool CallOperands::is_written(std::size_t position) const {
  const Schema::Item& item = called_.schema.arguments[position];
  return item.is_written || is_running_statistic(item, called_);
}

// What an extension's operator is given to write, it may read too.
bool CallOperands::is_read(std::size_t position) const {
  return is_custom(called_) || is_needed_to_repeat(called_.schema.arguments[position], called_);
}

std::vector<LiveTensor> CallOperands::float_inputs() const {
  std::vector<LiveTensor> inputs;
  for (const Operand& argument : arguments) {
    if (argument.has_floats() && is_read(argument.position)) inputs.push_back(argument.values);
  }
  return inputs;
}

const Operand* CallOperands::on_device() const {
  for (const std::vector<Operand>* const side : {&outputs, &arguments}) {
    const auto found =
        std::ranges::find_if(*side, [](const Operand& one) { return one.tensor.live.is_on_device; });
    if (found != side->end()) return &*found;
  }
  return nullptr;
}

// The object of one that was copied may be gone.
std::vector<OperationTensor> CallOperands::described(std::span<const Operand> operands,
                                                     const std::vector<Schema::Item>& items) const {
  std::map<std::size_t, std::vector<Address>> impls;
  for (const Operand& operand : operands) impls[operand.position].push_back({operand.tensor.impl});
  std::vector<OperationTensor> tensors;
  for (const auto& [position, own] : impls)
    std::ranges::move(tensors_of_item(called_, items[position], own), std::back_inserter(tensors));
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (!operands[i].tensor.copy) continue;
    const auto open = [opened = operands[i].tensor.open()](const Scope&) { return opened; };
    tensors[i] = {.label = tensors[i].label, .open = open, .member = tensors[i].member};
  }
  return tensors;
}

Operation CallOperands::operation() const {
  std::vector<Operand> inputs;
  std::ranges::copy_if(arguments, std::back_inserter(inputs),
                       [&](const Operand& one) { return is_read(one.position); });
  Operation all = operation_of(called_);
  all.inputs = described(inputs, called_.schema.arguments);
  all.outputs = described(std::span(outputs).first(new_count), called_.schema.results);
  std::ranges::move(described(std::span(outputs).subspan(new_count), called_.schema.arguments),
                    std::back_inserter(all.outputs));
  return all;
}

}  // namespace tensorloupe::torch
