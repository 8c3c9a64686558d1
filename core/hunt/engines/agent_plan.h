#pragma once

#include "core/format/json_parts.h"
#include "core/hunt/judge/finding.h"
#include "core/hunt/judge/request.h"

// What a hunt and its agents tell each other, as JSON.
namespace tensorloupe::hunt {

struct AgentPlan {
  enum class AtFinding : std::uint8_t {
    GoOn,
    Leave,          // The process runs on unchecked.
    Hold,           // Until it is killed.
    Stop,           // In the debugger, if it has one.
    AwaitDebugger,  // And then stop.
  };

  Request request;
  AtFinding at_finding = AtFinding::Hold;
  bool has_trace_for_each_rank = true;
  int precision = 4;
  std::int64_t hunt_pid = 0;
};

std::string plan_text(const AgentPlan& plan);
AgentPlan parse_plan(std::string_view text);

// Where a finding's tensors are in this process, by their names. Those whose values lie nowhere plainly are
// put into `copies`.
json::Json describe_tensors(const Finding& finding, std::vector<std::vector<std::byte>>& copies, Job& job);

// One of them, from a debugger.
Tensor open_described(const json::Json& described, const Scope& scope);

}  // namespace tensorloupe::hunt
