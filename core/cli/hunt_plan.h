#pragma once

#include "core/cli/debuggers.h"
#include "core/hunt/judge/request.h"
#include "core/hunt/report/ranks.h"

namespace tensorloupe::cli {

// What `tensorloupe hunt` was asked.
struct HuntPlan {
  std::vector<std::string> program;  // Empty for --attach.
  std::optional<pid_t> attach;
  bool uses_agent = false;
  InstalledDebugger debugger;  // Unless the agent needs none.
  Arguments options;           // Those of tensor-hunt are among them.
  hunt::Request request;
  std::optional<hunt::Rank> rank;
  std::optional<Path> report;
  std::chrono::duration<double> grace;

  bool is_interactive() const { return options.has("interactive"); }
  bool writes_page() const { return report && report->extension() == ".html"; }

  // A rank runs on after its finding, so that the others can say what reaches them.
  bool waits_for_ranks() const { return rank && report && !writes_page() && !attach && !is_interactive(); }
  bool detaches() const { return attach || waits_for_ranks(); }
};

// Those of tensor-hunt's options that the shell passes on.
std::vector<Option> arming_options();
Arguments arming_arguments(const Arguments& arguments);

}  // namespace tensorloupe::cli
