#pragma once

#include "core/hunt/engines/agent_run.h"
#include "core/probes/probes.h"

namespace tensorloupe::hunt {

// The agents of a hunt, as a debugger sees them.
class PromptAgent {
 public:
  // Has the programs that the debugger starts from now on load the agent. Null where there is none.
  static std::unique_ptr<PromptAgent> offer(const Request& request, Context& context);

  // Leaves the debugger's environment for programs as it was, and switches the agents off. With
  // `is_in_program`, their traps are masked at once.
  void withdraw(Debugger& debugger, bool is_in_program);

  explicit PromptAgent(const Path& channel_path) : run(channel_path) {}
  PromptAgent(const Path& folder, const AgentPlan& plan) : run(folder, plan) {}

  // False for a program that is static or remote, or that the debugger has not started.
  bool is_in(const Program& program) const;

  // Sets the breakpoint at which a thread tells of its finding, once that code is loaded.
  void on_code_loaded(ProbeId probe, const Program& program, Debugger& debugger);

  // The lines that have come. Those at which a thread of `program` is yet to stop wait for that.
  std::vector<json::Json> take_lines(const Program& program);

  AgentRun run;

 private:
  AgentRun::Variables variables_before_;
  std::optional<std::uint64_t> module_;
  std::optional<std::uint64_t> run_id_;
  std::vector<json::Json> waiting_;
};

// Whether that line is of the thread which has stopped, and is its reason.
bool is_reason_to_stop(const json::Json& line, const Program& program);

}  // namespace tensorloupe::hunt
