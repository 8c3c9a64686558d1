#pragma once

#include "core/hunt/engines/followed_process.h"
#include "core/hunt/engines/prompt_agent.h"
#include "core/hunt/report/report.h"

namespace tensorloupe::hunt {

inline constexpr std::string_view kCommand = "tensor-hunt";

// The one hunt of a debugger: its engine, a judge for each run, and the report. It stays after it is
// disarmed, for what it has found.
class Hunt final : public Probe {
 public:
  // Replaces the hunt before, unless it throws. Returns the lines that tell the user.
  static std::string arm(Request request, Probes& probes, Context& context);

  // Null if there has been none.
  static Hunt* of(const Probes& probes);

  // Throws if a folder will not do, and writes nothing.
  Hunt(Request request, Job& job);

  std::string disarm(Context& context);

  HitResult on_hit(const Program& program, bool is_return, Context& context) override;
  HitResult on_notice(Notice notice, const Program& program, Context& context) override;
  std::string status() const override;
  bool has_breakpoint() const override { return false; }

  const Request& request() const { return request_; }
  const Timeline& timeline() const { return report_.timeline; }
  Summary summary() const { return is_in_agent_ ? agent_->run.summary() : judge_->summary(); }
  bool has_agent() const { return is_in_agent_; }

  // Whole lines on what was checked, and what was not.
  std::string summary_text() const { return "  " + summary_lines(true); }

  // Whole lines, or one object: the latest finding; or, if there is none, what was checked.
  std::string last_text(int precision) const;
  std::string last_json() const;

  // That object, with the finding's `title` and `text`, as in the shell's report.
  json::Json report_json(int precision) const;

 private:
  // Writes a line of --log, with `text` as the prompt shows it. docs/hunting.md has the events and their
  // keys.
  void log(std::string_view event, const std::string& text, const json::Json& more = json::Json::object());
  void log_summary();

  // Runs the engine, and adds what the judge has said meanwhile.
  HitResult reporting(const Program& program, Context& context, const std::function<HitResult()>& work);
  HitResult report_agents(const std::vector<json::Json>& lines, const Program& program, Context& context);

  void begin_run(Job& job);
  void note_launch(const Program& program, Context& context);
  std::string switch_off(Context& context);
  std::string summary_lines(bool has_prompt) const;
  json::Json state_json() const;
  FollowedProcess& followed(const Program& program, Context& context);
  void on_code_loaded(const Program& program, Context& context);
  HitResult on_detach(const Program& program, Context& context);
  HitResult on_end(const Program& program, Context& context);
  void count_pauses();

  Request request_;
  Report report_;
  std::unique_ptr<Judge> judge_;
  std::optional<Finding> last_;
  std::map<std::uint64_t, std::unique_ptr<FollowedProcess>> processes_;  // By run_id.
  std::unique_ptr<PromptAgent> agent_;
  std::optional<json::Json> last_of_agent_;
  bool is_in_agent_ = false;  // For the latest launch.
  bool is_running_ = false;
  std::optional<std::uint64_t> launch_id_;
  std::optional<std::int64_t> pid_;
  std::set<std::string> subjects_;
  std::int64_t stops_ = 0;
  bool is_armed_ = true;
  std::optional<std::uint64_t> refused_stop_;  // At which a detach was refused.
  std::optional<Journal> log_;
};

}  // namespace tensorloupe::hunt
