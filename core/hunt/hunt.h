#pragma once

#include "core/hunt/engines/followed_process.h"

namespace tensorloupe::hunt {

inline constexpr std::string_view kCommand = "tensor-hunt";

// The one hunt of a debugger. It stays after it is disarmed, for what it has found.
class Hunt final : public Probe {
 public:
  // Replaces the hunt before, unless it throws. Returns the lines that tell the user.
  static std::string arm(Request request, Probes& probes, Context& context);

  // Null if there has been none.
  static Hunt* of(const Probes& probes);

  Hunt(Request request, Job& job) : checker_(std::move(request), job) {}

  std::string disarm(Context& context);

  HitResult on_hit(const Program& program, bool is_return, Context& context) override;
  HitResult on_notice(Notice notice, const Program& program, Context& context) override;
  std::string status() const override;
  bool has_breakpoint() const override { return false; }

  const Checker& checker() const { return checker_; }

  // Whole lines on what was checked, and what was not.
  std::string summary_text() const;

  // Whole lines, or one object: the latest finding; or, if there is none, what was checked.
  std::string last_text(int precision) const;
  std::string last_json() const;

 private:
  // Writes a line of --log. docs/hunting.md has the events.
  void log(std::string_view event, const std::string& text);
  HitResult logging(const std::function<HitResult()>& work);

  std::string switch_off(Context& context);
  json::Json state_json() const;
  FollowedProcess& followed(const Program& program, Context& context, HitResult& result);
  HitResult on_code_loaded(const Program& program, Context& context);
  HitResult on_detach(const Program& program, Context& context);
  HitResult on_end(const Program& program, Context& context);
  void count_pauses(const Program& program, Context& context);

  Checker checker_;
  std::map<std::uint64_t, std::unique_ptr<FollowedProcess>> processes_;  // By run_id.
  std::optional<std::uint64_t> launch_id_;
  std::set<std::string> subjects_;
  std::int64_t stops_ = 0;
  bool is_armed_ = true;
  std::optional<std::uint64_t> refused_stop_;  // At which a detach was refused.
  std::optional<Journal> log_;
};

}  // namespace tensorloupe::hunt
