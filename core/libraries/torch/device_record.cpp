#include "core/libraries/torch/device_record.h"

#include "core/adapters/kit/rtti.h"
#include "core/libraries/torch/call.h"
#include "core/scan/statistics/matches.h"
#include "core/target/local_tasks.h"

namespace tensorloupe::torch {
namespace {

std::vector<DeviceOperand> operands_of(const std::vector<OperationTensor>& tensors,
                                       const PlainTensors& plain) {
  return mapped(tensors, [&](const OperationTensor& tensor) { return DeviceOperand(plain, tensor.object); });
}

auto live_tensors(std::vector<DeviceOperand>& operands) {
  return [&operands](LiveCall::Visit visit) {
    return std::ranges::all_of(
        operands, [&](DeviceOperand& one) { return one.live.dtype == nullptr || visit(one.live); });
  };
}

// A finding keeps it, long after the operand has gone.
void describe(OperationTensor& tensor, const DeviceOperand& operand, const Training& training) {
  try {
    tensor.open = [opened = operand.open()](const Scope&) { return opened; };
  } catch (const Error& error) {
    tensor.open = [error](const Scope&) -> Tensor { throw Error(error); };
  }
  tensor.is_parameter = [&training, storage = operand.storage](const Scope& scope) {
    return training.has_parameter_in(storage, scope);
  };
  tensor.storage = [range = operand.storage_range](const Scope&) { return range; };
  if (!operand.is_overwritten) return;
  tensor.overwritten = operand.range();
  if (!operand.copy) tensor.lose(operand.range());
}

// By a kernel that is no operator, between the reduction and the copy.
bool has_changed(const DeviceOperand& output) {
  if (!output.copy || (!output.is_bad && !output.live.largest) || output.live.dtype->kind != NumberKind::Real)
    return false;
  Job job(nullptr, 1);
  return output.is_bad != (count_matches(output.open().view, {}, job) != 0);
}

}  // namespace

void DeviceRecord::add_inputs(const PlainTensors& plain) { inputs = operands_of(operation.inputs, plain); }
void DeviceRecord::add_outputs(const PlainTensors& plain) { outputs = operands_of(operation.outputs, plain); }

void DeviceRecord::for_each_operand(FunctionRef<void(DeviceOperand&)> visit) {
  for (std::vector<DeviceOperand>* const side : {&inputs, &outputs, &gradients})
    std::ranges::for_each(*side, visit);
}

// What cannot be reduced is copied.
void DeviceRecord::reduce(Session& session, Training& training, const Scope& scope) {
  const PlainTensors& plain = session.plain();
  if (role == Role::Reader && receiver != Receiver::Loss) return;
  std::vector<DeviceOperand*> tested;
  for (DeviceOperand& operand : role == Role::Operator ? outputs : inputs) {
    if (!operand.needs_reduction()) continue;
    tested.push_back(&operand);
    if (role == Role::Reader) operand.subject = {History::Kind::Loss};
    if (role == Role::Operator) operand.subject = training.subject_of(operand.impl);
    if (!operand.subject || operand.subject->kind != History::Kind::Parameter) continue;
    attempt([&] {
      const auto field =
          gradient_field(*scope.memory, {.autograd_meta = {plain.autograd_meta_of(operand.impl)}});
      if (!field) return;
      DeviceOperand gradient(plain, scope.memory->read_pointer(*field));
      gradient.subject = {History::Kind::Gradient, operand.impl};
      if (gradient.needs_reduction()) gradients.push_back(std::move(gradient));
    });
  }
  for (DeviceOperand& gradient : gradients) tested.push_back(&gradient);
  const auto reduce_alike = [&](std::span<const std::size_t> positions,
                                const std::vector<std::uint64_t>& alike) {
    attempt([&] {
      std::vector<DeviceOperators::Held> found = session.largest(alike);
      for (std::size_t i = 0; i < positions.size(); ++i)
        tested[positions[i]]->largest = std::move(found.at(i));
    });
  };
  session.for_each_alike(mapped(tested, [](const DeviceOperand* one) { return one->impl; }), reduce_alike);
}

bool DeviceRecord::locate(LiveCall& call, Training& training, const Scope& scope) {
  CallStacks& stacks = training.stacks();
  const std::int64_t thread = training.is_optimising() || !stacks.knows_frames() ? own_thread_id() : 0;
  progress = training.progress(thread);
  attempt([&] { position = stacks.position(scope, thread); });
  if (stacks.has_python() && !stacks.knows_frames()) position.reset();
  if (position) stacks.remember_path(*position, scope);
  if (position && position->stack == 0 && position->caller == 0) return_addresses = call.return_addresses();
  // Nothing else would come before the end of a step in C++.
  return position && (stacks.has_python() || !progress.is_optimising);
}

bool DeviceRecord::passes(LiveCall& call, Training& training) {
  if (failure) return false;
  for_each_operand([&](const DeviceOperand& operand) {
    if (operand.subject && operand.live.largest) training.note(*operand.subject, *operand.live.largest);
  });
  if (role == Role::Reader) return !call.may_have_suspects(live_tensors(inputs));
  return role == Role::Operator && call.pass(live_tensors(outputs), live_tensors(inputs));
}

std::vector<DeviceOperand*> DeviceRecord::operands_of_mask() {
  if (failure || role != Role::Operator || outputs.size() != 1 || !outputs.front().is_bad ||
      outputs.front().has_nan)
    return {};
  std::vector<DeviceOperand*> floats{&outputs.front()};
  for (DeviceOperand& input : inputs) {
    if (input.range().size != 0 && !input.live.dtype->is_integer()) floats.push_back(&input);
  }
  const auto can_be_reduced = [](const DeviceOperand* one) {
    return one->needs_reduction() && one->held && one->live.dtype->kind == NumberKind::Real;
  };
  return std::ranges::all_of(floats, can_be_reduced) ? floats : std::vector<DeviceOperand*>();
}

bool DeviceRecord::passes_as_mask(LiveCall& call, const Training& training) {
  bool is_mask = false;
  if (failure || outputs.empty() || !outputs.front().extremes) return false;
  call.consult([&](Tracer& tracer) {
    std::vector<Extremes> known;
    for (const DeviceOperand& input : inputs) {
      if (!input.extremes) continue;
      if (std::isinf(input.extremes->least) && training.has_parameter_in(input.storage, tracer.scope()))
        return;
      known.push_back(*input.extremes);
    }
    const std::optional<Extremes>& output = outputs.front().extremes;
    is_mask = output && std::isinf(output->least) && tracer.check_as_mask(operation, known, *output);
  });
  return is_mask;
}

void DeviceRecord::fetch(Session& session, LiveCopies& copies) {
  if (role == Role::Collective) {
    for (std::size_t i = inputs.size(); i-- != 0;) {
      if (!inputs[i].live.largest && inputs[i].needs_reduction()) continue;
      inputs.erase(inputs.begin() + static_cast<std::int64_t>(i));
      operation.inputs.erase(operation.inputs.begin() + static_cast<std::int64_t>(i));
    }
  }
  for (DeviceOperand& input : inputs) input.fetch(session, copies);
  for (DeviceOperand& output : outputs) output.fetch(session, copies);
}

void DeviceRecord::judge(Tracer& tracer, Training& training, bool is_at_hand) {
  if (failure) return tracer.skip(operation.op, failure->what());
  if (!is_at_hand && std::ranges::any_of(outputs, has_changed))
    return tracer.skip(operation.op,
                       "a kernel that is no operator has changed its output before that could be copied; "
                       "--immediate copies it at once");
  for (std::size_t i = 0; i < inputs.size(); ++i) describe(operation.inputs[i], inputs[i], training);
  for (std::size_t i = 0; i < outputs.size(); ++i) describe(operation.outputs[i], outputs[i], training);
  if (position) {
    const Scope scope = tracer.scope();
    PastCall past{is_at_hand, training.stacks().frames(*position), return_addresses, "", {}, progress};
    tracer.carefully([&] { past.location = training.stacks().locate(*position, scope); });
    // What points to a vtable passes for an object.
    if (const auto name =
            mangled_class_name(*scope.memory, {reinterpret_cast<std::uintptr_t>(&position->node_class)})) {
      const std::string described = demangled("_ZTS" + *name);
      past.node_name = node_name_of(described.substr(std::min(described.find("torch::"), described.size())));
    }
    tracer.recall(past);
  }
  if (role == Role::Operator) tracer.check(operation);
  if (role == Role::Collective) tracer.receive(operation);
  if (role == Role::Reader) tracer.hand_over(operation, receiver);
  for (const DeviceOperand& input : inputs) {
    if (input.loss && !input.is_overwritten) return tracer.skip(operation.op, input.loss->what());
  }
}

}  // namespace tensorloupe::torch
