#pragma once

#include "core/cli/hunt_plan.h"
#include "core/cli/subcommand.h"
#include "core/io/sink.h"

namespace tensorloupe::cli {

// What the agents or the debugger of one `tensorloupe hunt` have said. It tells the user, and keeps the file
// of --report current.
class HuntRecord {
 public:
  // Throws if the report cannot be written, or would replace another file.
  explicit HuntRecord(const HuntPlan& plan);

  // A line of tensor-hunt's log, for the program of that name. Agents name theirs themselves.
  void add(const json::Json& line, const std::string& program);
  void fail(const Error& error);

  // The rest of that program's run goes unchecked.
  void lose(const std::string& program, const std::string& reason);

  // Of the program that we started, as waitpid gives it.
  void note_end(int wait_status) { wait_status_ = wait_status; }

  bool has_finding() const { return finding_.has_value(); }
  bool has_failed() const { return error_.has_value(); }
  bool has_finding_in_rank() const { return finding_ && finding_->contains("rank"); }

  Status finish();

  bool is_quiet;  // At a prompt, the debugger speaks itself.

 private:
  bool has_checked_nothing() const;
  std::optional<Error> reason_to_doubt() const;
  json::Json json() const;
  void write_report() const;
  void say(const std::string& text) const;

  const HuntPlan& plan_;
  std::optional<Journal> log_;
  std::optional<json::Json> finding_;
  bool is_finding_unsaid_ = false;
  json::Json state_{{"found", false}};
  std::string summary_;
  std::int64_t checked_ = 0;
  Unchecked unchecked_;
  std::optional<int> wait_status_;
  std::optional<Error> error_;
  bool was_armed_ = false;
  bool has_lost_ = false;
  bool is_finished_ = false;
};

// Runs the hunt to its end. Returns the signal by which we are to end too, or 0.
int supervise(const HuntPlan& plan, HuntRecord& record);

}  // namespace tensorloupe::cli
