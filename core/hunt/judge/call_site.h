#pragma once

#include <array>

#include "core/host/stack_frame.h"
#include "core/operations/location.h"
#include "core/operations/range_history.h"
#include "core/target/value.h"
#include "core/tensor/tensor_view.h"

namespace tensorloupe::hunt {

struct OpenedTensor;

// The member of a batch that has some element.
struct Sample {
  std::int64_t index;
  std::string holder;  // A variable that holds the batch, and perhaps more.
  std::int64_t row;    // The sample's index in that.
};

std::vector<SourceFrame> native_frames(const std::vector<StackFrame>& frames);

// The variables in which launchers give a process its rank, and the number of ranks: torchrun, Open MPI,
// MPICH and Slurm. The first may run under the others.
inline constexpr auto kRankVariables =
    std::to_array<std::pair<const char*, const char*>>({{"RANK", "WORLD_SIZE"},
                                                        {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                                        {"PMI_RANK", "PMI_SIZE"},
                                                        {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}});

// What an engine knows of the thread that has called an operation. An answer may take long, so the judge asks
// only for a bad value, a trace or a pattern. Frames start with the innermost.
class CallSite {
 public:
  CallSite(Scope program, std::int64_t thread_id) : scope(std::move(program)), thread(thread_id) {}
  virtual ~CallSite() = default;

  virtual std::vector<StackFrame> backtrace() const = 0;

  // These are empty if nothing is known.
  virtual std::vector<SourceFrame> python_frames() const = 0;
  virtual std::string node_name(const std::vector<StackFrame>& callers) const = 0;
  virtual std::optional<std::int64_t> rank() const = 0;
  virtual std::string test_case() const = 0;
  virtual ModelLocation location() const = 0;
  virtual History history() const = 0;
  virtual std::optional<Sample> sample_at(const TensorView& batch, std::int64_t element) const = 0;

  // These two are quick. See OperationFinder.
  virtual Progress progress() const = 0;
  virtual void note_output(Address object, double largest) const = 0;

  // For each tensor, the user's variable that holds it, or an empty name.
  virtual std::vector<std::string> variable_names(const std::vector<const OpenedTensor*>& tensors) const = 0;

  Scope scope;
  std::int64_t thread;
};

}  // namespace tensorloupe::hunt
