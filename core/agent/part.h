#pragma once

#include "core/agent/link.h"
#include "core/hunt/engines/agent_plan.h"
#include "core/hunt/engines/finders.h"
#include "core/hunt/report/report.h"

namespace tensorloupe::agent {

// One judge of this process, whose events go to the hunt. See hunt::AgentRun.
class Part {
 public:
  // `request` is the plan's, or that without its traces. Throws if a trace will not do.
  Part(const Preload& preload, const hunt::AgentPlan& plan, hunt::Request request,
       const hunt::Finders& finders);

  hunt::Judge& judge() { return judge_; }
  std::atomic<std::int64_t>& counter() { return counter_; }

  // Those that the caller has added to `counter` already.
  void count_healthy(std::int64_t operations);

  // Sends what the judge has said since the last call. Returns whether this thread is to stop for it.
  bool send_messages();

  // Once.
  void send_summary();
  void send(std::string_view event, const std::string& text, const json::Json& more = json::Json::object());

  // For the next finding, if it is a trap: the user's frame, whose tensors a debugger can list.
  std::optional<std::int64_t> users_level;

 private:
  void send_finding(std::string_view event, const hunt::Finding& finding, json::Json more);

  const Preload& preload_;
  const hunt::AgentPlan& plan_;
  const hunt::Finders& finders_;
  hunt::Request request_;
  std::int64_t number_;
  std::atomic<std::int64_t>& counter_;
  Job job_{nullptr, 1};
  hunt::Report report_;
  hunt::Judge judge_;
  std::int64_t counted_ = 0;
  bool has_summary_ = false;
  std::deque<std::vector<std::vector<std::byte>>>
      copies_;  // For the latest findings, which a debugger may read.
};

}  // namespace tensorloupe::agent
