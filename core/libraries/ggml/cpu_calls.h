#pragma once

#include "core/libraries/ggml/backend_calls.h"

namespace tensorloupe::ggml {

// ggml's CPU backend, as --verify calls it from within LiveCall::locked.
class CpuCalls {
 public:
  CpuCalls() = default;
  explicit CpuCalls(const LoadedCode& code);

  // On this thread alone. The node and its sources are ours.
  void compute(LiveNode& node, LiveCall& call, Memory& memory) const;

  // The type to which a product with weights of that type rounds its activations.
  const Dtype& activations_for(std::int32_t type, LiveCall& call, Memory& memory) const;

 private:
  std::uint64_t loaded(Address function, Memory& memory) const;

  GuardedCalls guarded_;
  Address graph_plan_;
  Address graph_compute_;
  Address get_type_traits_;
};

}  // namespace tensorloupe::ggml
