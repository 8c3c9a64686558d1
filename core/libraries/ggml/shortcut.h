#pragma once

#include <atomic>

#include "core/libraries/ggml/backend_shortcut.h"

namespace tensorloupe::ggml {

// The agent's way through a graph on the CPU, for ggml_graph_compute. As each node begins, the thread that
// has called that checks the node before, while the others wait for it.
class GraphShortcut final : public Shortcut {
 public:
  GraphShortcut(const OpNames& names, Evaluations& evaluations, BackendShortcuts& backends,
                const CpuCalls& cpu);

  void enter(LiveCall& call) override;
  void leave(LiveCall& call, bool has_returned) override;

  // For a function that every thread enters with a node.
  static std::shared_ptr<Shortcut> for_nodes(std::shared_ptr<GraphShortcut> owner, bool is_fused);

 private:
  class NodeShortcut;
  enum class Role : std::uint8_t { Unknown, View, Copies, SetsRows, Computes };

  // One graph that is being computed. Only the atomic members are for other threads.
  struct alignas(64) Run {
    std::atomic<bool> is_taken = false;
    std::atomic<bool> is_checking = false;
    std::atomic<std::uint64_t> begun = 0;
    std::uint64_t next = 0;  // In the array of nodes.
    std::uint64_t end = 0;
    std::uint64_t running = 0;
    std::uint64_t fused = 0;
    std::unique_ptr<NodeTrial> trial;  // Of the one that is running, if it is to be verified.
  };

  void begin_node(LiveCall& graph, std::uint64_t node, std::uint64_t fused);
  void await_node(LiveCall& call, std::uint64_t node);
  void finish_node(LiveCall& graph, Run& run);
  void begin_trial(LiveCall& graph, Run& run);
  void finish_trial(LiveCall& graph, Run& run);
  std::optional<Operation> operation_of(const Run& run, Tracer& tracer) const;
  void pass_over(LiveCall& graph, Run& run, std::uint64_t until, std::uint64_t fused);
  Role role_of(LiveCall& graph, std::uint64_t node);
  bool read(std::uint64_t node, LiveTensor& tensor) const;
  bool each_row_written(std::uint64_t node, LiveCall::Visit visit) const;
  void lose_track(LiveCall& call);

  const OpNames& names_;
  Evaluations& evaluations_;
  BackendShortcuts& backends_;
  const CpuCalls cpu_;
  const Backend backend_;
  OpCache ops_{names_};
  std::array<const Dtype*, UINT8_MAX + 1> dtypes_{};
  std::array<std::atomic<Role>, UINT8_MAX + 1> roles_{};  // By the code of an op.
  std::array<Run, 256> runs_;
  std::atomic<bool> has_lost_track_ = false;
};

}  // namespace tensorloupe::ggml
