#pragma once

#include "core/libraries/ggml/evaluation.h"
#include "core/libraries/ggml/host_copies.h"
#include "core/libraries/ggml/probes.h"

namespace tensorloupe::ggml {

enum class BackendKind : std::uint8_t { Cpu, Blas, Other };

// From the first half of the identifier that a backend starts with a pointer to.
BackendKind backend_kind(std::uint64_t identifier);

// The agent's way through a graph on any backend but the CPU's, for the functions that take both. It computes
// the graph in their place:
//
//  1. It saves what the graph reads and then overwrites, and runs it whole, with probes. Mostly that is all.
//  2. If a probe is bad, or the judge needs every value, it runs the graph again from the saved state, one
//     step at a time, and the judge reads host copies.
//  3. Steps and probes may keep nodes from being fused, which changes the last bits of a result. So it then
//     runs the program's own graph from the saved state. Only probes that have been seen to change no bit of
//     such a graph's results are spared that.
//
// A backend captures and replays inside those functions, and nothing here runs inside them.
class BackendShortcut final : public Shortcut {
 public:
  BackendShortcut(const BackendCalls& calls, const OpNames& names, Evaluations& evaluations)
      : calls_(calls), names_(names), evaluations_(evaluations) {}

  void enter(LiveCall& call) override;

  // For ggml_backend_free.
  void free_backend(LiveCall& call);

  // Before the CPU's backend computes a graph.
  void follow_copies_to_cpu(LiveCall& call, std::uint64_t graph);

 private:
  class Run;

  // What one backend keeps from graph to graph. The heap is used only under the agent's lock, which a fork
  // waits for. So what a run needs outside it is here too.
  struct Backend {
    std::optional<Probes> probes;
    std::map<std::uint64_t, bool> are_probes_harmless;  // By their pattern.
    std::optional<GraphPart> part;
    std::vector<std::byte> state;
    std::optional<Operation> operation;
  };

  Backend& backend_at(void* address, Memory& memory);
  const std::string& op_of(const LiveNode& node, const Scope& scope);
  void follow_copies(std::span<LiveNode* const> nodes, Tracer& tracer);

  const BackendCalls calls_;
  const OpNames& names_;
  Evaluations& evaluations_;
  HostCopies copies_{calls_};
  std::map<void*, Backend> backends_;
  std::array<std::optional<std::int32_t>, 2> families_;  // The ops whose first parameter says which they are.
  std::unordered_map<std::int64_t, std::string> ops_;
};

}  // namespace tensorloupe::ggml
