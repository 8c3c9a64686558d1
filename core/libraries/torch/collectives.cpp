#include <algorithm>

#include "core/base/text.h"
#include "core/libraries/torch/call.h"

namespace tensorloupe::torch {
namespace {

constexpr std::int64_t kMostItems = 1 << 16;
constexpr const char* kTensor = "at::Tensor";

// `type` starts with that of a tensor, of a vector of them, or of a vector of such vectors.
void add_tensors(std::vector<OperationTensor>& tensors, Address address, std::string_view type,
                 Memory& memory) {
  constexpr std::string_view kVector = "std::vector<";
  if (!type.starts_with(kVector))
    return tensors.push_back(
        {"", [address](const Scope& scope) { return tensor_at(scope, kTensor, address); }});
  type.remove_prefix(kVector.size());
  const std::int64_t step = type.starts_with(kVector) ? 3 * kWord : kWord;
  const Address end = memory.read_pointer(address + kWord);
  for (Address item = memory.read_pointer(address); item < end && std::ssize(tensors) < kMostItems;
       item = item + step)
    add_tensors(tensors, item, type, memory);
}

// A process group's methods take what they fill as their first argument after `this`.
void enter_collective(const std::string& name, const std::string& signature, Tracer& tracer) {
  Operation operation{.op = name, .type_name = kTensor};
  attempt([&] {
    add_tensors(operation.outputs, Address{tracer.argument(1, {.returns_in_memory = true})},
                std::string_view(signature).substr(signature.find('(') + 1), *tracer.scope().memory);
  });
  if (name.starts_with("allreduce") || name == "reduce" || name == "broadcast")
    operation.inputs = operation.outputs;
  tracer.receive(operation);
}

}  // namespace

void add_collectives(const LoadedCode& code, std::vector<Site>& sites) {
  constexpr auto kWords =
      std::to_array<std::string_view>({"reduce", "gather", "scatter", "broadcast", "all", "recv"});
  for (const char* const prefix : {"_ZN4c10d16ProcessGroupGloo", "_ZN4c10d15ProcessGroupMPI"}) {
    for (const LoadedCode::Symbol& symbol : code.symbols_starting(prefix)) {
      const std::string signature = demangled(symbol.name);
      const std::size_t open = signature.find('(');
      if (open == std::string::npos) continue;
      const std::string name =
          signature.substr(0, open).substr(signature.find("::", signature.find("Process")) + 2);
      const std::string_view first = std::string_view(signature).substr(open + 1);
      if (std::ranges::all_of(name, is_word_character) &&
          (first.starts_with("at::Tensor&") || first.starts_with("std::vector<")) &&
          std::ranges::any_of(kWords,
                              [&](std::string_view word) { return name.find(word) != std::string::npos; }))
        sites.push_back({code.place_of(symbol), Site::Use::Always,
                         [=](Tracer& tracer) { enter_collective(name, signature, tracer); }});
    }
  }
}

}  // namespace tensorloupe::torch
