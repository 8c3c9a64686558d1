#pragma once

#include <unordered_map>

#include "core/libraries/ggml/backend_calls.h"

namespace tensorloupe::ggml {

// What a backend is given to compute at once, and how its nodes depend on each other. Only in the agent.
class GraphPart {
 public:
  // One operation for the judge: a node that computes something.
  struct Step {
    LiveNode* node;
    const LiveNode* fused;  // Null, or the node before it, which the CPU too would not show.
    std::size_t end;        // Its nodes start where those of the step before end.
  };

  // A source that a node reads.
  struct Use {
    std::size_t position;  // Among the sources.
    const LiveNode* user;
    const LiveNode* source;
    const LiveNode* writer;  // The latest node of this part to write to its owner, or null.
  };

  // Bytes of a tensor that owns its memory, counted from its first.
  struct Piece {
    LiveNode* owner;
    Range range;
  };

  using OpOf = FunctionRef<const std::string&(const LiveNode&)>;

  explicit GraphPart(const BackendCalls& calls) : calls_(&calls) {}

  // In place of the one before.
  void read(std::span<LiveNode* const> nodes, OpOf op_of);

  std::span<LiveNode* const> nodes() const { return nodes_; }
  const std::vector<Step>& steps() const { return steps_; }
  const std::vector<Use>& uses() const { return uses_; }

  // What it reads from before its start, and then overwrites. With these put back, it can run again.
  const std::vector<Piece>& state() const { return state_; }

  bool writes(const LiveNode& tensor) const { return writers_.contains(&tensor.owner()); }
  bool is_used(const LiveNode& node) const { return use_counts_.contains(&node); }

  // Whether a node reads another's output. Only such nodes are fused.
  bool has_chain() const { return !use_counts_.empty(); }

 private:
  void add_node(LiveNode& node, const std::string& op);
  void add_write(const LiveNode& tensor);
  void find_steps(OpOf op_of);

  const BackendCalls* calls_;
  std::span<LiveNode* const> nodes_;
  std::vector<LiveNode*> computed_;
  std::vector<Step> steps_;
  std::vector<Use> uses_;
  std::vector<Piece> state_;

  struct Writer {
    const LiveNode* node;
    bool is_all_new;  // No byte of the owner is from before.
  };
  std::unordered_map<const LiveNode*, Writer> writers_;      // By owner.
  std::unordered_map<const LiveNode*, int> use_counts_;      // By writer.
  std::unordered_map<void*, std::vector<Piece>> old_reads_;  // By buffer. Not yet overwritten.
};

}  // namespace tensorloupe::ggml
