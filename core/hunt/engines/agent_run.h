#pragma once

#include <set>

#include "core/hunt/engines/agent_channel.h"
#include "core/hunt/engines/agent_plan.h"
#include "core/hunt/judge/events.h"
#include "core/io/file.h"

namespace tensorloupe::hunt {

// The hunt's side of its agents: what starts them, and all that they have said, as if they were one.
//
// A *part* is what one judge has seen. A process has one, and begins another after a fork and as it starts to
// trace.
class AgentRun {
 public:
  // Whether `folder` has the agent's libraries, and this system can share a file with them.
  static bool is_available(const Path& folder);

  AgentRun(const Path& folder, AgentPlan plan);

  // Listens to the agents of another process's hunt, from its start.
  explicit AgentRun(const Path& channel_path);

  // Switches them off.
  ~AgentRun();
  AgentRun(const AgentRun&) = delete;
  AgentRun& operator=(const AgentRun&) = delete;

  const AgentPlan& plan() const { return plan_; }
  const Path& channel_path() const { return channel_path_; }
  Path preload_path() const { return channel_->preload_path.data(); }

  // What a program's environment needs, where `value_of` tells what it would have.
  using Variables = std::map<std::string, std::optional<std::string>>;
  Variables variables(const std::function<std::optional<std::string>(const std::string&)>& value_of) const;

  // The findings, notes and errors since the last call, as lines of --log.
  std::vector<json::Json> poll();

  // It grows while any agent is at work.
  std::int64_t progress() const { return checked() + heard_.bytes; }

  Summary summary() const;

  // The key `hunt` of those lines has these, of all processes.
  json::Json state() const;
  std::string summary_text() const;

  // For work that the caller knows of.
  void add_unchecked(const std::string& reason, const std::string& name) {
    heard_.unchecked.add(reason, name);
  }

  // When the program has ended. A process that is still missing its summary will send none. Returns the
  // findings that such a one was holding back.
  std::vector<json::Json> finish();

  // For another run of the program.
  void restart();

  void switch_off() { channel_->is_off = true; }
  void announce_debugger(std::int64_t pid) { channel_->debugged_pid = pid; }

 private:
  struct Heard {
    std::int64_t bytes = sizeof(AgentChannel);
    std::map<std::int64_t, json::Json> parts;  // The last line of each that has something to add.
    std::map<std::int64_t, std::map<std::int64_t, json::Json>>
        suspects;  // By part and number, until its summary.
    std::int64_t late_findings = 0;
    bool has_own_finding = false;  // One that is no bad input.
    std::set<std::string> programs;
    std::set<std::string> unknown_programs;  // Until an agent has found something to watch in one.
    std::set<std::string> subjects;
    std::set<std::string> notes;
    std::int64_t processes = 0;  // In which something was checked.
    Unchecked unchecked;
    bool has_run_more_than_tools = false;
  };

  void map_channel();
  void on_program(const std::string& path, bool is_closed, std::vector<json::Json>& lines);
  void on_event(json::Json line, std::vector<json::Json>& lines);
  std::int64_t checked() const;

  AgentPlan plan_;
  Descriptor file_;
  Descriptor preload_;  // For a path that LD_PRELOAD would split.
  Path channel_path_;
  AgentChannel* channel_ = nullptr;
  Heard heard_;
};

}  // namespace tensorloupe::hunt
