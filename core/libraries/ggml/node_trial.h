#pragma once

#include "core/libraries/ggml/reference.h"
#include "core/verify/outcome.h"

namespace tensorloupe::ggml {

// For Ledger::is_due: a hash of the op, the types and the shapes.
std::uint64_t key_of(const LiveNode& node, std::string_view op);

// --verify for one node. It is made, used and destroyed within LiveCall::locked, and may give up the lock.
class NodeTrial {
 public:
  // Before the node runs, while its backend is idle. `fused` is null, or as in read_operation.
  NodeTrial(const LiveNode& node, const LiveNode* fused, std::string op, const Backend& backend,
            LiveCall& call, const Scope& scope);

  // After it has run. It counts in the ledger, unless it has no reference.
  void judge(const OpNames& names, const CpuCalls& cpu, LiveCall& call, const Scope& scope);

  // Within LiveCall::consult, after the node was checked.
  bool has_news() const { return mismatch_ || !failure_.empty(); }
  void report(Operation operation, Tracer& tracer) const;

  // For the last node of a graph that may be fused: keeps its output, and after a run of the whole graph,
  // compares the two. Errors have added up by then, so this finds only a gross one.
  void keep_output();
  void compare_with_whole_run(LiveCall& call, const Scope& scope);

 private:
  Operand open(const LiveNode& tensor, LiveCall& call, const Scope& scope,
               std::span<const std::int64_t> rows = {}) const;
  void find_rows_written();
  verify::Outcome compare(const ComputedNode& node, const verify::Kernel& kernel, const Reference& reference);
  void guarded(FunctionRef<void()> work);

  const LiveNode& node_;
  const LiveNode* fused_;
  std::string op_;
  const Backend& backend_;
  std::vector<std::optional<Operand>> sources_;
  std::vector<std::int64_t> rows_written_;  // By SET_ROWS, in the order of its source.
  std::optional<Operand> output_;

  std::string failure_;
  std::optional<verify::Mismatch> mismatch_;
  std::optional<TensorView> written_values_;
};

}  // namespace tensorloupe::ggml
