#pragma once

#include <unordered_map>

#include "core/libraries/ggml/cpu_calls.h"
#include "core/libraries/ggml/evaluation.h"
#include "core/libraries/ggml/host_copies.h"

namespace tensorloupe::ggml {

// Gives what OpNames does, but fast. Only under the agent's lock.
class OpCache {
 public:
  explicit OpCache(const OpNames& names) : names_(names) {}

  const std::string& of(const LiveNode& node, const Scope& scope);

 private:
  const OpNames& names_;
  std::array<std::optional<std::int32_t>, 2> families_;  // The ops whose first parameter says which they are.
  std::unordered_map<std::int64_t, std::string> ops_;
};

// One copy of ggml in this process: what all its backends share. Only under the agent's lock, but for
// `calls`.
class LiveGgml {
 public:
  LiveGgml(const BackendCalls& given, const OpNames& given_names, Evaluations& given_evaluations,
           const CpuCalls& given_cpu)
      : calls(given), names(given_names), evaluations(given_evaluations), cpu(given_cpu) {}

  // Before a backend computes these. The judge knows a bad value by its place. So that it is not reported
  // again there, the judge is told of each copy from another backend that has one.
  void follow_copies(std::span<LiveNode* const> nodes, Tracer& tracer);

  const BackendCalls calls;
  const OpNames& names;
  Evaluations& evaluations;
  const CpuCalls& cpu;
  HostCopies copies{calls};
  OpCache ops{names};
};

// `source` may be null. This needs no lock.
bool is_copy_between_backends(const LiveNode* source);

}  // namespace tensorloupe::ggml
