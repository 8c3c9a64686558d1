#include "core/cli/hunt_record.h"

#include <fmt/core.h>
#include <sys/wait.h>

#include <cstring>

#include "core/base/text.h"
#include "core/cli/terminal.h"
#include "core/hunt/report/report.h"

namespace tensorloupe::cli {
namespace {

constexpr const char* kNothingChecked = "no operation was checked";

double now() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace

HuntRecord::HuntRecord(const HuntPlan& plan) : plan_(plan) {
  std::error_code ignored;
  if (plan.report) std::filesystem::create_directories(plan.report->parent_path(), ignored);
  write_report();
}

// At a prompt, the debugger speaks itself.
void HuntRecord::say(const std::string& text) const {
  if (plan_.is_interactive()) return;
  std::string lines;
  for (const std::string& line : lines_of(text))
    lines += (plan_.rank && !line.empty() ? fmt::format("[rank {}] ", plan_.rank->number) : "") + line + "\n";
  print_to_stderr(lines);
}

void HuntRecord::add(const json::Json& line, const std::string& program) {
  const std::string event = line.at("event");
  const std::string text = line.value("message", line.at("text"));
  const json::Json& hunt = line.at("hunt");
  if (event == "armed") {
    was_armed_ = true;
    if (plan_.attach)
      say(fmt::format("tensorloupe: hunting in process {}; Ctrl-C ends that, and the process runs on\n",
                      *plan_.attach));
  } else if (event == "error") {
    fail({ErrorKind::Unsupported, "the hunt has failed: " + std::string(trim(text)), ""});
  } else if (event == "summary") {
    // A script may run many helpers in Python, in which there is nothing to check.
    const std::int64_t count = hunt.at("checked");
    if (count != 0 || checked_ == 0) state_ = hunt;
    checked_ += count;
    unchecked_.add(hunt::unchecked_in(hunt.at("unchecked")));
    if (hunt.at("watching").empty() && !plan_.options.has("fast") && !program.starts_with("python"))
      unchecked_.add("the program has no library whose operations are known; --fast works on any code",
                     program);
    unsaid_summary_ = count == 0 ? text : "";
    if (count != 0) say(text);
  } else {
    say(event == "finding" ? "\n" + text : text);
  }
  if (event != "finding" || finding_) return;
  finding_ = hunt;
  finding_->update({{"title", line.at("title")}, {"text", text}, {"time", now()}});
  try {
    write_report();
  } catch (const Error& error) {
    fail(error);
  }
}

void HuntRecord::fail(const Error& error) {
  if (!error_) error_ = error;
}

void HuntRecord::lose(const std::string& program, const std::string& reason) {
  has_lost_ = true;
  if (unchecked_.add(reason, program) && !finding_) say(printable("tensorloupe: " + reason) + "\n");
}

bool HuntRecord::has_checked_nothing() const {
  return checked_ == 0 && !(was_armed_ && (has_lost_ || plan_.options.has("fast")));
}

// With these, the lack of a finding does not mean that the program is healthy.
std::optional<Error> HuntRecord::reason_to_doubt() const {
  if (const int status = wait_status_.value_or(0); status != 0) {
    return Error(ErrorKind::NoProcess,
                 WIFSIGNALED(status)
                     ? fmt::format("the program was ended by signal {} ({}), with no finding",
                                   WTERMSIG(status), strsignal(WTERMSIG(status)))
                     : fmt::format("the program ended with status {}, with no finding", WEXITSTATUS(status)),
                 "see its own output");
  }
  if (!has_checked_nothing() || plan_.options.has(kAllowUncheckedOption.name)) return std::nullopt;
  return Error(ErrorKind::Unsupported, kNothingChecked,
               was_armed_ ? "try --fast; or, if the work is in a child process, put `tensorloupe hunt --` "
                            "before that, as with torchrun --no-python"
                          : "it ran only shells and system tools, so name the program that computes");
}

json::Json HuntRecord::json() const {
  json::Json object = finding_.value_or(state_);
  if (is_finished_ && checked_ != 0) object["checked"] = checked_;
  if (finding_ && state_.contains("findings"))
    object["findings"] = std::max(state_["findings"], object["findings"]);
  if (!finding_) object["time"] = now();
  object["finished"] = is_finished_;
  if (is_finished_ || !finding_) object["unchecked"] = hunt::unchecked_operations_json(unchecked_);
  if (wait_status_ && WIFEXITED(*wait_status_)) object["exit_status"] = WEXITSTATUS(*wait_status_);
  if (plan_.rank) object.update({{"rank", plan_.rank->number}, {"world_size", plan_.rank->count}});
  if (error_) object["error"] = json::error_json(*error_);
  return object;
}

void HuntRecord::write_report() const {
  if (!plan_.report) return;
  // The program may have written a file of that name meanwhile.
  if (!plan_.options.has("force")) hunt::refuse_to_replace(*plan_.report);
  OutputFile file(*plan_.report, true);
  file.write(json::text(json()) + "\n");
  file.commit();
}

Status HuntRecord::finish() {
  is_finished_ = true;
  if (!finding_ && !error_) error_ = reason_to_doubt();
  if (!finding_ && !error_ && has_checked_nothing() && unchecked_.empty())
    unchecked_.add(kNothingChecked, "");
  if (checked_ == 0 && !unsaid_summary_.empty() && (finding_ || was_armed_)) say(unsaid_summary_);
  if (finding_ && !plan_.options.has("no-stop"))
    say(plan_.waits_for_ranks() && plan_.report
            ? printable(fmt::format("tensorloupe: `tensorloupe report {}` says which rank was first",
                                    shown_path(plan_.report->parent_path())))
            : "tensorloupe: with --interactive, you can look at these tensors in the debugger");
  write_report();
  if (plan_.options.has("json")) {
    print_json(json());
  } else if (error_) {
    print_to_stderr(printable(fmt::format("tensorloupe: {}", error_->what())) + "\n");
  }
  return error_ && !finding_ ? Status::Failed : status_of(finding_.has_value(), unchecked_, plan_.options);
}

}  // namespace tensorloupe::cli
