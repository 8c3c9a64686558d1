#pragma once

#include "core/libraries/ggml/live_ggml.h"
#include "core/libraries/ggml/node_trial.h"
#include "core/libraries/ggml/probes.h"

namespace tensorloupe::ggml {

// The agent's way through the graphs of one backend, other than the CPU's.
//
//  1. It saves what a graph reads and then overwrites, and has it run whole, with probes. Mostly that is all.
//  2. If a probe is bad, or the judge needs every value, it runs the graph from the saved state, one step at
//     a time, and the judge reads host copies.
//  3. Steps and probes may keep nodes from being fused, which changes the last bits of a result. So at the
//     end the program's own graph runs from the saved state. Only probes that were seen to change no bit of
//     the results of such a graph are spared that.
//
// Under --verify, a graph that is due takes the second way. One step that is due would cost as much as all,
// so --verify-every counts whole graphs here.
//
// Whatever happens to the hunt meanwhile, the program gets its results. A backend captures and replays only
// inside its function that computes a graph, and nothing here runs inside that.
//
// The heap is used only under the agent's lock, which a fork waits for. `plan` needs that lock.
class BackendRunner {
 public:
  BackendRunner(LiveGgml& ggml, void* backend, Memory& memory);

  const BackendCalls& calls() const { return calls_; }

  // False if another backend has taken the address of this one.
  bool is_current() const { return !probes_ || probes_->is_for(backend_); }

  // For the call of a function that takes this backend, which is idle, and a graph. False if the call is to
  // be left alone. Otherwise `enter` follows, and `leave` if that awaits the call.
  bool plan(LiveCall& call, Tracer& tracer);
  void enter();
  void leave(bool has_returned);

  // Before the backend is freed.
  void free_device_memory();

 private:
  enum class Direction : std::uint8_t { Save, Restore };

  void consult(FunctionRef<void(Tracer&)> handler);
  void copy_state(Direction direction);
  std::span<LiveNode* const> nodes_of_steps(std::size_t first, std::size_t end) const;
  void give_to_call(std::span<LiveNode* const> nodes);
  int run(void* graph);
  void run_as_given();
  void judge_by_probes(Probes& probes);
  void look_closer(Probes& probes);
  std::uint64_t hash_of_results() const;
  int judge_steps(std::size_t count);
  void begin_step(std::size_t position, bool runs_whole);
  void end_step();
  bool is_due(LiveCall& call, GraphPart::OpOf op_of) const;
  void verify_in_steps();
  void report_trial();
  void skip_from(std::size_t first, const char* reason, Tracer& tracer);
  void skip_failed(std::size_t first);

  LiveGgml& ggml_;
  const BackendCalls& calls_;
  void* backend_;
  const Backend description_;
  std::optional<Probes> probes_;
  std::map<std::uint64_t, bool> harmless_patterns_;  // Whether probes have left the results as they were.

  // Of the current graph.
  LiveCall* call_ = nullptr;
  void* graph_ = nullptr;
  GraphPart part_;
  bool may_fuse_ = false;
  bool has_probes_ = false;
  bool verifies_ = false;
  std::optional<bool> are_probes_harmless_;
  std::vector<std::byte> state_;
  LiveGraph given_{};
  std::optional<Operation> operation_;
  std::optional<NodeTrial> trial_;
};

}  // namespace tensorloupe::ggml
