#pragma once

#include "core/libraries/torch/call_stacks.h"
#include "core/libraries/torch/shortcut.h"

namespace tensorloupe::torch {

// Symbols of libtorch_python, and of libc10.
inline constexpr const char* kPythonBindingsMark = "_ZN5torch5utils15tensor_to_numpyERKN2at6TensorEb";
inline constexpr const char* kSetRequiresGrad = "_ZN3c1010TensorImpl17set_requires_gradEb";

// What a hunt knows of a program's training: its steps, its modules, and how large their tensors have been.
class Training {
 public:
  explicit Training(PlainTensors& plain) : plain_(plain) {}

  void add_sites(const LoadedCode& code, Coverage& coverage);

  // Python's optimisers mark each step as a region for the profiler. These take any region.
  void begin_region(std::string_view name, std::int64_t thread);
  void end_region(std::int64_t thread);

  // OperationFinder's.
  Progress progress(std::int64_t thread) const;
  ModelLocation locate(const Scope& scope, std::int64_t thread) { return stacks_.locate(scope, thread); }
  History history(const Scope& scope) const;
  void note_output(const Scope& scope, std::int64_t thread, Address impl, double largest);

  // The same for a shortcut, with an output that has just passed. Returns false if it takes the other.
  bool note_output(LiveCall& call, std::uint64_t impl, const LiveTensor& output);

  // The gradient of a loss starts as ones_like(loss).
  void on_ones_like(Address impl, Tracer& tracer);

  std::atomic<bool> has_scaler = false;

 private:
  struct Regions {
    std::int64_t open = 0;
    std::optional<std::int64_t> step_at;  // How many were open around the step.
  };

  void on_parameter(Tracer& tracer);
  void on_python_call(Tracer& tracer);

  PlainTensors& plain_;
  CallStacks stacks_;
  RangeHistory history_;
  std::map<std::int64_t, Regions> regions_;  // By thread.
  std::int64_t steps_ = 0;
  bool watches_calls_ = false;
  std::atomic<std::int64_t> optimising_ = 0;       // Threads.
  std::atomic<std::int64_t> gradient_offset_ = 0;  // In an AutogradMeta. It is -1 if it cannot be found.
};

}  // namespace tensorloupe::torch
