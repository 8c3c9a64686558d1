#pragma once

#include <functional>

#include "core/adapters/registry.h"
#include "core/host/console.h"
#include "core/host/debugger.h"
#include "core/pane/budget.h"
#include "core/pane/cache.h"
#include "core/probes/probes.h"
#include "core/session/session.h"
#include "core/target/device/kept_copies.h"
#include "core/viewer/debugger_queue.h"

// All that a front end calls. Whatever goes wrong in the core or in a port comes back as text.
namespace tensorloupe {

namespace viewer {
class Viewer;
}

// All that one debugger keeps between calls.
struct DebuggerState {
  Session session;
  Probes probes;
  SummaryBudget budget;
  PaneCache panes;
  KeptCopies copies;
  std::shared_ptr<viewer::Viewer> viewer;
};

struct CommandHelp {
  std::string name;
  std::string brief;
  std::string details;
};
std::vector<CommandHelp> command_help();

// Loads the type descriptions in the user's folder of settings. Returns a line for each file that is wrong.
std::string load_user_types();

struct CommandResult {
  bool succeeded = false;
  std::string text;            // The output; or the error, on one line without a newline.
  bool changed_types = false;  // Then `type_patterns` or `wants_health` has more to say.
  Descriptor viewer_wakeup;    // Open if a viewer has started: see DebuggerQueue::take_wakeup_fd.
};
CommandResult run_command(DebuggerState& state, Debugger& debugger, Console& console, std::string_view name,
                          std::string_view line);

// Runs the viewer's pending tasks, unless a command is under way. It takes next to no time.
void serve_viewer(DebuggerState& state, Debugger& debugger, const viewer::Generation& generation);

// Before the debugger ends.
void stop_viewer(DebuggerState& state);

// For scripts: copies the tensor that `line` names into a new array. `allocate` gets its "dtype", "shape" and
// "order" as JSON, and leaves the address null if it fails.
using AllocateArray = void (*)(const char* outline, void** address);
CommandResult export_array(DebuggerState& state, Debugger& debugger, Console& console, std::string_view line,
                           AllocateArray allocate);

// The same two for a script outside a debugger, which has files and snapshots.
CommandResult run_command(Session& session, Console& console, std::string_view name, std::string_view line);
CommandResult export_array(Session& session, Console& console, std::string_view line, AllocateArray allocate);

// Whether the program should stop at a hit of the probe's breakpoint or watchpoint, or with `is_return` at
// one that was added for it. Any failure stops it.
HitResult on_hit(DebuggerState& state, Debugger& debugger, Console& terminal, ProbeId id, bool is_return);

// The same for a probe that has subscribed.
HitResult on_notice(DebuggerState& state, Debugger& debugger, Console& terminal, ProbeId id, Notice notice);

// The functions for a debugger's own expressions. `line` is an operand with its view options.
std::vector<CommandHelp> function_help();
struct FunctionResult {
  std::optional<Scalar> value;  // An integer or a double.
  std::string error;
};
FunctionResult run_function(DebuggerState& state, Debugger& debugger, Console& console, std::string_view name,
                            std::string_view line, std::span<const std::int64_t> indices);

// The summary of a value whose type is among `type_patterns`, or some of the lines under it.
// Absent if the debugger should show the value in its own way. `variable` may throw as `evaluate` does.
std::optional<std::vector<Child>> inspect(DebuggerState& state, Debugger& debugger, Console& console,
                                          const std::function<Variable()>& variable,
                                          const PaneRequest& question);

// For a type that is not among them, in an IDE: whether to `inspect` its values for their health.
bool wants_health(const DebuggerState& state, const TypePtr& type);

// Asked before `inspect`, for each value. It costs next to nothing.
SummaryPlan plan_summary(DebuggerState& state, std::uint64_t stop_id, bool is_variable);
inline constexpr const char* kDeferral = "<not read: too many tensors at once; expand it, or ask again>";

// The whole words that could replace the last word of `line`, in which the cursor stands. Absent if that word
// is part of an expression, which is the debugger's to complete.
std::optional<std::vector<std::string>> complete(const Session& session, std::string_view name,
                                                 std::string_view line);

}  // namespace tensorloupe
