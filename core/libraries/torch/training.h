#pragma once

#include <set>

#include "core/libraries/torch/call_stacks.h"
#include "core/libraries/torch/plain_tensors.h"

namespace tensorloupe::torch {

// Symbols of libtorch_python, and of libc10.
inline constexpr const char* kPythonBindingsMark = "_ZN5torch5utils15tensor_to_numpyERKN2at6TensorEb";
inline constexpr const char* kSetRequiresGrad = "_ZN3c1010TensorImpl17set_requires_gradEb";

inline constexpr const char* kBackward = "backward()";

// What a hunt knows of a program's training: its steps, its modules, and how large their tensors have been.
class Training {
 public:
  // The second makes the site for --modules, once the function that calls them is known.
  Training(PlainTensors& plain, std::function<Site(Range)> site_of_calls)
      : plain_(plain), site_of_calls_(std::move(site_of_calls)) {}

  void add_sites(const LoadedCode& code, Coverage& coverage);

  // Python's optimisers mark each step as a region for the profiler. These take any region.
  void begin_region(std::string_view name, std::int64_t thread);
  void end_region(std::int64_t thread);

  // OperationFinder's.
  Progress progress(std::int64_t thread) const;
  ModelLocation locate(const Scope& scope, std::int64_t thread) {
    return stacks_.locate(stacks_.position(scope, thread), scope);
  }
  History history(const Scope& scope) const;
  void note_output(const Scope& scope, std::int64_t thread, Address impl, double largest);

  // The same for a shortcut, with an output that has just passed. Returns false if it takes the other.
  bool note_output(LiveCall& call, std::uint64_t impl, const LiveTensor& output);

  // The same in two steps, for a device. The first gives the series of an output, or of the loss.
  std::optional<RangeHistory::Subject> subject_of(std::uint64_t impl);
  void note(RangeHistory::Subject subject, RangeHistory::Magnitude largest);

  // The gradient of a loss starts as ones_like(loss). The first says whether a call of that is for this.
  bool starts_backward(Tracer& tracer) const;
  void on_loss(Address impl, Tracer& tracer);

  // Whether a parameter has that c10::StorageImpl. It serves when the tensor in question is gone.
  bool has_parameter_in(std::uint64_t storage, const Scope& scope) const;

  bool is_optimising() const { return optimising_.load(std::memory_order_relaxed) != 0; }
  CallStacks& stacks() { return stacks_; }

  std::atomic<bool> has_scaler = false;

 private:
  struct Regions {
    std::int64_t open = 0;
    std::optional<std::int64_t> step_at;  // How many were open around the step.
  };

  void on_parameter(Tracer& tracer);

  PlainTensors& plain_;
  std::function<Site(Range)> site_of_calls_;
  CallStacks stacks_;
  RangeHistory history_;
  std::map<std::int64_t, Regions> regions_;  // By thread.
  std::set<Address> leaves_;  // Tensors that were told whether to have a gradient. Some are gone.
  std::int64_t steps_ = 0;
  bool watches_calls_ = false;
  std::atomic<std::int64_t> optimising_ = 0;       // Threads.
  std::atomic<std::int64_t> gradient_offset_ = 0;  // In an AutogradMeta. It is -1 if it cannot be found.
};

}  // namespace tensorloupe::torch
