#include "core/libraries/torch/collectives.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/libraries/torch/call.h"

namespace tensorloupe::torch {
namespace {

constexpr std::int64_t kMostItems = 1 << 16;

// `type` starts with that of a tensor, of a vector of them, or of a vector of such vectors.
void add_tensors(std::vector<OperationTensor>& tensors, Address address, std::string_view type,
                 Memory& memory) {
  constexpr std::string_view kVector = "std::vector<";
  if (!type.starts_with(kVector)) return tensors.push_back(tensor_of_impl(memory.read_pointer(address), ""));
  type.remove_prefix(kVector.size());
  const std::int64_t step = type.starts_with(kVector) ? 3 * kWord : kWord;
  const Address end = memory.read_pointer(address + kWord);
  for (Address item = memory.read_pointer(address); item < end && std::ssize(tensors) < kMostItems;
       item = item + step)
    add_tensors(tensors, item, type, memory);
}

// A process group's methods take what they fill as their first argument after `this`.
struct Collective {
  std::string name;
  std::string parameters;

  Operation at(auto& call, Memory& memory) const {
    Operation operation{.op = name, .type_name = "at::Tensor"};
    attempt([&] {
      add_tensors(operation.outputs, Address{call.argument(1, {.returns_in_memory = true})}, parameters,
                  memory);
    });
    if (name.starts_with("allreduce") || name == "reduce" || name == "broadcast")
      operation.inputs = operation.outputs;
    return operation;
  }

  void enter(LiveCall& call, PlainTensors& plain, DeviceCalls& devices) const {
    bool is_on_device = false;
    devices.judge_batch(call);
    call.consult([&](Tracer& tracer) {
      const Operation operation = at(tracer, *tracer.scope().memory);
      const Kinds kinds = learn_kinds(plain, operation, tracer.scope());
      is_on_device = kinds.has_device && !kinds.has_unknown;
      if (!is_on_device) tracer.receive(operation);
    });
    if (!is_on_device) return;
    devices.receive(call, [&](Operation& operation, const Scope& scope) -> DeviceRecord::Finish {
      operation = at(call, *scope.memory);
      return nullptr;
    });
  }
};

// Absent unless it is a method of c10d::ProcessGroupNAME that starts one. A wrapper only calls another's.
std::optional<Collective> collective_of(std::string_view symbol) {
  constexpr std::string_view kClass = "c10d::ProcessGroup";
  constexpr auto kWords =
      std::to_array<std::string_view>({"reduce", "gather", "scatter", "broadcast", "all", "recv"});
  const std::string signature = demangled(symbol);
  const std::size_t method = signature.find("::", kClass.size());
  const std::size_t open = signature.find('(');
  if (!signature.starts_with(kClass) || open == std::string::npos || method > open ||
      signature.starts_with(fmt::format("{}Wrapper::", kClass)))
    return std::nullopt;
  Collective found{signature.substr(method + 2, open - method - 2), signature.substr(open + 1)};
  const auto is_in_name = [&](std::string_view word) { return found.name.find(word) != std::string::npos; };
  if (!std::ranges::all_of(found.name, is_word_character) || std::ranges::none_of(kWords, is_in_name) ||
      !(found.parameters.starts_with("at::Tensor&") ||
        found.parameters.starts_with("std::vector<at::Tensor") ||
        found.parameters.starts_with("std::vector<std::vector<at::Tensor")))
    return std::nullopt;
  return found;
}

}  // namespace

void add_collectives(const LoadedCode& code, PlainTensors& plain, DeviceCalls& devices, Coverage& coverage) {
  constexpr std::string_view kClass = "ProcessGroup";
  constexpr std::size_t kLongestName = 32;
  for (std::size_t length = kClass.size() + 1; length <= kLongestName; ++length) {
    for (const LoadedCode::Symbol& symbol :
         code.symbols_starting(fmt::format("{}{}{}", kCollectivesMark, length, kClass))) {
      const std::optional<Collective> found = collective_of(symbol.name);
      if (!found) continue;
      coverage.sites.push_back(
          {code.place_of(symbol), Site::Use::Always,
           [one = *found](Tracer& tracer) { tracer.receive(one.at(tracer, *tracer.scope().memory)); },
           shortcut_at_entry([&, one = *found](LiveCall& call) { one.enter(call, plain, devices); })});
    }
  }
}

}  // namespace tensorloupe::torch
