#pragma once

#include <map>

#include "core/libraries/ggml/backend_calls.h"
#include "core/libraries/ggml/node_operation.h"

namespace tensorloupe::ggml {

// Opens the tensors of any backend for the judge, in the agent and under its lock. Those of a device are
// copied as they are read. The judge knows a bad value by its address, and a device's buffers may all claim
// the same one, so each buffer gets addresses of its own, above those of the process.
class HostCopies {
 public:
  explicit HostCopies(const BackendCalls& calls) : calls_(calls) {}

  // The backend that writes it must be idle.
  Tensor open(const Scope& scope, Address node);
  OpenNode opener() {
    return [this](const Scope& scope, Address node) { return open(scope, node); };
  }

  // Before a backend goes on: frees the copies. What was opened so far can no longer be read.
  void expire() { bytes_.clear(); }

 private:
  class Overlay;
  using Bytes = std::shared_ptr<std::vector<std::byte>>;

  const BackendCalls& calls_;
  std::map<void*, std::uint64_t> buffers_;  // Their numbers.
  std::vector<Bytes> bytes_;
};

}  // namespace tensorloupe::ggml
