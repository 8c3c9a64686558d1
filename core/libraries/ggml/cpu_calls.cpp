#include "core/libraries/ggml/cpu_calls.h"

#include "core/libraries/ggml/codes.h"
#include "core/libraries/ggml/operand.h"

namespace tensorloupe::ggml {

CpuCalls::CpuCalls(const LoadedCode& code) : guarded_(code) {
  const auto find = [&](std::string_view name) {
    const std::optional<LoadedCode::Symbol> symbol = code.symbol(name);
    return symbol ? code.place_of(*symbol).begin : Address{};
  };
  graph_plan_ = find("ggml_graph_plan");
  graph_compute_ = find("ggml_graph_compute");
  get_type_traits_ = find("ggml_get_type_traits_cpu");
}

// A backend can be unloaded.
std::uint64_t CpuCalls::loaded(Address function, Memory& memory) const {
  if (function.is_null() || memory.probe_ends({graph_compute_, 1}))
    throw no_reference("ggml's CPU backend is not loaded, or lacks a function that the reference needs");
  return function.value;
}

void CpuCalls::compute(LiveNode& node, LiveCall& call, Memory& memory) const {
  // A ggml_cplan, with room for whatever a release has after these.
  struct {
    std::size_t work_size;
    std::byte* work;
    std::array<std::uint64_t, 32> rest;
  } plan{};
  LiveNode* const only = &node;
  LiveGraph graph{.size = 1, .count = 1, .nodes = &only};
  guarded_.run(call, loaded(graph_plan_, memory), &plan, &graph, 1, 0);
  const auto work = std::make_unique_for_overwrite<std::byte[]>(plan.work_size);
  plan.work = work.get();
  if ((guarded_.run(call, loaded(graph_compute_, memory), &graph, &plan) & UINT32_MAX) != 0)
    throw no_reference("ggml's CPU backend has failed to compute it");
}

// The traits start with two functions.
const Dtype& CpuCalls::activations_for(std::int32_t type, LiveCall& call, Memory& memory) const {
  const std::uint64_t traits = guarded_.run(call, loaded(get_type_traits_, memory), type);
  const Dtype* const dtype = dtype_for(kGgmlCodes, load<std::int32_t>(traits + (2 * kWord)));
  if (dtype == nullptr || (dtype->block != nullptr && !dtype->name.starts_with("q8_")))
    throw no_reference("its activations are rounded in a way that we do not know");
  return *dtype;
}

}  // namespace tensorloupe::ggml
