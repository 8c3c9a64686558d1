#pragma once

#include <deque>

#include "core/hunt/judge/events.h"
#include "core/hunt/report/wording.h"
#include "core/trace/writer.h"

namespace tensorloupe::hunt {

inline constexpr const char* kFastLimits =
    "outside the libraries' operations, --fast sees only what makes the CPU trap: not a bad input, nor what "
    "is set "
    "bit by bit, as a conversion to float16 may be";

// The latest outputs that a hunt has checked, for the viewer. It needs the program no more.
struct Timeline {
  struct Step : hunt::Step {
    bool is_finding = false;
    std::optional<Path> values;
    std::optional<ErrorRow> error;
  };

  std::deque<Step> steps;
  std::int64_t dropped = 0;
  std::optional<std::int64_t> named;  // The operation whose outputs were last named @out and so on.
  std::shared_ptr<const Trace> reference;
};

// Puts the judge's events where they belong: in the trace of --to, in the timeline, or among the messages for
// the user.
class Report final : public Listener {
 public:
  // Throws if the folder of --to will not do. Nothing is written before `start`.
  Report(const Request& request, std::shared_ptr<const Trace> reference);
  void start();

  // Forgets the run before. Returns the number of the new one in the trace.
  std::int64_t begin_run();

  bool wants_steps() const override { return keeps_timeline; }
  void on_step(Step step) override;
  void on_record(const EventPlace& place, const std::string& record, const TensorView& values,
                 Job& job) override;
  void on_pair(const ErrorRow& row) override;
  void on_finding(Finding finding) override;
  void on_suspect(std::int64_t number, const Finding& finding) override {
    if (tell_suspect) tell_suspect(number, finding);
  }
  void on_unchecked(const std::string& op, const std::string& reason) override;
  void on_note(const std::string& note) override;

  // What has come since the last call: findings, and notes as whole lines.
  std::vector<std::variant<Finding, std::string>> take_messages() { return std::exchange(messages_, {}); }

  // Whole lines to follow `counts_text`. With `has_prompt`, they may advise a command.
  std::string trace_text(const Summary& summary, bool has_prompt) const;

  Timeline timeline;
  bool keeps_timeline = true;
  std::function<void(std::int64_t number, const Finding&)> tell_suspect;  // It may be null.

 private:
  Timeline::Step* find_step(std::int64_t index, std::int64_t output);

  const Request& request_;
  std::optional<TraceWriter> writer_;
  std::vector<std::variant<Finding, std::string>> messages_;
  std::int64_t recorded_run_ = 0;
  bool has_finding_ = false;
};

// Whole lines, with no indent before the first.
std::string counts_text(const Summary& summary, const Request& request, std::int64_t processes = 1);

// As `json::unchecked_json`, with the older key `ops` too.
json::Json unchecked_operations_json(const Unchecked& unchecked);

json::Json summary_json(const Summary& summary);

// Adds those of its keys `discarded` or `ignored`.
void add_dismissed_in(const json::Json& list, std::vector<Dismissed>& all);

}  // namespace tensorloupe::hunt
