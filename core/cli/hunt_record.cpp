#include "core/cli/hunt_record.h"

#include <fmt/core.h>
#include <sys/wait.h>

#include <cstring>

#include "core/base/text.h"
#include "core/cli/terminal.h"
#include "core/hunt/engines/children.h"
#include "core/hunt/report/report.h"
#include "core/viewer/finding_view.h"

namespace tensorloupe::cli {
namespace {

constexpr const char* kNothingChecked = "no operation was checked";

double now() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

// Ranks are in the order of JobReport. Within one, a process may have made what another was given.
bool is_earlier(const json::Json& finding, const json::Json& other) {
  if (finding.value("rank", -1) == other.value("rank", -1))
    return finding.at("pid") != other.at("pid") && finding.at("cause") == "computed" &&
           other.at("cause") == "input";
  const auto order = [](const json::Json& one) {
    return std::pair<bool, std::int64_t>(!one.at("collective").is_null(), one.at("collectives_before"));
  };
  return order(finding) < order(other);
}

}  // namespace

HuntRecord::HuntRecord(const HuntPlan& plan)
    : is_quiet(plan.is_interactive() && !plan.uses_agent), plan_(plan) {
  std::error_code ignored;
  if (plan.report) std::filesystem::create_directories(plan.report->parent_path(), ignored);
  if (const auto path = plan.options.value("log")) log_.emplace(absolute_path(*path));
  write_report();
}

void HuntRecord::say(const std::string& text) const {
  if (is_quiet) return;
  std::string lines;
  for (const std::string& line : lines_of(text))
    lines += (plan_.rank && !line.empty() ? fmt::format("[rank {}] ", plan_.rank->number) : "") + line + "\n";
  print_to_stderr(lines);
}

void HuntRecord::add(const json::Json& line, const std::string& program) {
  const std::string event = line.at("event");
  const std::string text = line.value("message", line.at("text"));
  const json::Json& hunt = line.at("hunt");
  json::Json logged{{"event", event}, {"text", text}, {"hunt", hunt}};
  if (line.contains("title")) logged["title"] = line.at("title");
  if (log_) log_->write(json::text(logged) + "\n");
  if (event == "armed") {
    was_armed_ = true;
    if (plan_.attach)
      say(fmt::format("tensorloupe: hunting in process {}; Ctrl-C ends that, and the process runs on\n",
                      *plan_.attach));
  } else if (event == "error") {
    fail({ErrorKind::Unsupported, "the hunt has failed: " + std::string(trim(text)), ""});
  } else if (event == "summary") {
    if (finding_ && std::exchange(is_finding_unsaid_, false))
      say("\n" + finding_->at("text").get<std::string>());
    state_ = hunt;
    summary_ = text;
    checked_ = hunt.at("checked");
    unchecked_.add(hunt::unchecked_in(hunt.at("unchecked")));
    if (hunt.at("watching").empty() && !plan_.request.is_fast && !program.empty() &&
        !program.starts_with("python"))
      unchecked_.add(hunt::kUnknownProgram, program);
    if (was_armed_) say(text);
  } else if (event != "finding") {
    say(text);
  } else if (plan_.uses_agent && !plan_.rank && !plan_.request.never_stops && hunt.contains("rank")) {
    // Of the ranks that are held at theirs, only the first is shown.
    is_finding_unsaid_ = !is_quiet;
  } else if (!finding_ || plan_.request.never_stops || is_earlier(hunt, *finding_)) {
    say("\n" + text);
  }
  if (event != "finding" || (finding_ && !is_earlier(hunt, *finding_))) return;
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
  const bool has_cause = !was_armed_ && !unchecked_.empty();
  if (!has_checked_nothing() || has_cause || plan_.options.has(kAllowUncheckedOption.name))
    return std::nullopt;
  return Error(ErrorKind::Unsupported, kNothingChecked,
               was_armed_ ? "try --fast, which works on any code"
                          : "it ran only shells and system tools, so name the program that computes");
}

json::Json HuntRecord::json() const {
  json::Json object = finding_.value_or(state_);
  if (is_finished_ && checked_ != 0) object["checked"] = checked_;
  if (finding_ && state_.contains("findings"))
    object["findings"] = std::max(state_["findings"], object["findings"]);
  for (const char* const key : {"discarded", "ignored", "ranges", "verification"}) {
    if (state_.contains(key)) object[key] = state_[key];
  }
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
  const auto is_earlier_page = [&] {
    bool is = false;
    attempt([&] { is = plan_.writes_page() && viewer::is_hunt_page(open_file(*plan_.report).text()); });
    return is;
  };
  if (!plan_.options.has("force") && !is_earlier_page()) hunt::refuse_to_replace(*plan_.report);
  OutputFile file(*plan_.report, true);
  file.write(plan_.writes_page() ? viewer::hunt_page(json(), summary_) : json::text(json()) + "\n");
  file.commit();
}

Status HuntRecord::finish() {
  is_finished_ = true;
  if (!finding_ && !error_) error_ = reason_to_doubt();
  if (!finding_ && !error_ && has_checked_nothing() && unchecked_.empty())
    unchecked_.add(kNothingChecked, "");
  // The debugger that was to show it has failed.
  if (finding_ && error_ && plan_.is_interactive()) print_to_stderr(finding_->at("text").get<std::string>());
  if (finding_ && !plan_.request.never_stops && !plan_.is_interactive())
    say(plan_.waits_for_ranks() && plan_.report
            ? printable(fmt::format("tensorloupe: `tensorloupe report {}` says which rank was first",
                                    shown_path(plan_.report->parent_path())))
            : fmt::format("tensorloupe: with --interactive{}, you can look at these tensors in the debugger",
                          state_.value("discarded", json::Json()).empty()
                              ? ""
                              : ", and --ignore for those that were discarded"));
  write_report();
  if (plan_.options.has("json")) {
    print_json(json());
  } else if (error_) {
    print_to_stderr(printable(fmt::format("tensorloupe: {}", error_->what())) + "\n");
  }
  return error_ && !finding_ ? Status::Failed : status_of(finding_.has_value(), unchecked_, plan_.options);
}

}  // namespace tensorloupe::cli
