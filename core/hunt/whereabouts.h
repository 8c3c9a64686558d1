#pragma once

#include "core/cpython/holders.h"
#include "core/host/debugger.h"
#include "core/target/value.h"

// Where in the user's code an operation is.
namespace tensorloupe::hunt {

struct SourceFrame {
  std::string function;
  std::string file;  // Empty if it is not known.
  std::optional<std::int64_t> line;
  std::string module;
  bool is_users = false;

  // "train.py:12"; or the module's name.
  std::string place() const;
};

// Of a stopped thread, with the functions named as in "f" and not "f(int)".
std::vector<StackFrame> backtrace_of(std::int64_t thread, Debugger& debugger);
inline constexpr std::int64_t kLongestBacktrace = 128;

// By the start of the module's file name.
bool is_in(const StackFrame& frame, std::initializer_list<std::string_view> libraries);

// The innermost comes first. Empty if there is no Python, or its frames cannot be read.
std::vector<SourceFrame> python_frames(const Scope& scope, std::int64_t thread);
std::vector<SourceFrame> native_frames(const std::vector<StackFrame>& frames);

// The innermost that is the user's; else the innermost; else null.
const SourceFrame* users_frame(const std::vector<SourceFrame>& frames);

// Empty ones if there is no Python.
std::vector<python::Holder> python_holders(const Scope& scope, std::int64_t thread,
                                           const std::vector<Range>& ranges);

// The variables in which launchers give a process its rank, and the number of ranks: torchrun, Open MPI,
// MPICH and Slurm. The first may run under the others.
inline constexpr auto kRankVariables =
    std::to_array<std::pair<const char*, const char*>>({{"RANK", "WORLD_SIZE"},
                                                        {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                                        {"PMI_RANK", "PMI_SIZE"},
                                                        {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}});

// What its launcher has told a process of a distributed job. `environment` is the variable `environ`.
std::optional<std::int64_t> rank_in(Memory& memory, Address environment);

}  // namespace tensorloupe::hunt
