#pragma once

#include "core/base/unchecked.h"
#include "core/hunt/report/finding.h"
#include "core/hunt/report/timeline.h"
#include "core/hunt/request.h"
#include "core/probes/probes.h"
#include "core/trace/writer.h"

namespace tensorloupe::hunt {

// One stop of one thread.
struct Stop {
  Context& context;
  const Program& program;
  Scope scope;
  std::optional<Address> environment;

  // For an operation whose library has not given its callers, or its node's name.
  std::function<std::vector<StackFrame>()> backtrace;
  std::function<std::string(const std::vector<StackFrame>&)> node_name;

  HitResult result;

  void say(const std::string& note);
};

// Judges, records and compares the operations of a run, and keeps what came of that.
class Checker {
 public:
  // Throws if a folder will not do. Nothing is written before `start`.
  Checker(Request request, Job& job);
  void start();

  const Request& request() const { return request_; }

  // Forgets the run before, if this is another.
  void enter_run(std::uint64_t launch_id, Job& job);

  void check(const Operation& operation, Stop& stop);
  void spot_check(const Operation& operation, Stop& stop);
  void receive(const Operation& collective, Stop& stop);

  // An instruction outside any operation.
  void report_instruction(const Operation& operation, Verdict verdict, Stop& stop);

  // Both count as unchecked. A blind spot is work that we cannot even count the operations of.
  void skip(const std::string& op, const std::string& reason, Stop& stop);
  void add_blind_spot(const std::string& text, Stop& stop);

  // When the program has ended. Returns the text of a finding that only this shows, or none.
  std::string end_run(int precision);

  const std::optional<Finding>& last_finding() const { return last_; }
  const Timeline& timeline() const { return run_.timeline; }
  std::int64_t finding_count() const { return run_.findings; }
  const ReferenceRun* reference() const { return run_.reference ? &*run_.reference : nullptr; }

  // All that could have held a bad value, and was not looked at.
  Unchecked unchecked() const;

  // Whole lines on all but the findings themselves, and the same as keys.
  std::string summary_text() const;
  json::Json summary_json() const;

 private:
  struct Run {
    std::uint64_t launch_id = 0;
    BadValues bad_values;
    std::optional<ReferenceRun> reference;
    std::optional<Finding> doubtful;
    std::map<std::int64_t, Finding> unpaired;  // The first operation of each gap, by its number.
    std::int64_t seen = 0;
    std::int64_t checked = 0;
    std::int64_t findings = 0;
    std::int64_t collectives = 0;
    std::optional<std::string> first_unstopped;  // The first bad value, where a trace is the point.
    Unchecked unchecked;
    Unchecked left_out;  // By --name, while it has matched nothing.
    bool has_matched_name = false;
    std::vector<std::string> blind_spots;
    Timeline timeline;
  };
  class Whereabouts;

  bool matches(const std::optional<std::string>& glob, Whereabouts& where) const;
  bool is_named(Whereabouts& where) const;
  void try_name(Whereabouts& where);
  Unpaired missing_in(const Gaps::Gap& gap) const;
  std::optional<Finding> last_difference();
  void add_steps(const OpenOperation& operation);
  void trace(OpenOperation& operation, Whereabouts& where, Stop& stop, Job& job);
  Finding finding_of(OpenOperation& operation, Verdict verdict, Whereabouts& where, Stop& stop,
                     Job& job) const;
  void report(Finding finding, Stop& stop);
  void publish_names(const Finding& finding, Stop& stop) const;

  Request request_;
  std::optional<TraceWriter> writer_;
  std::shared_ptr<const Trace> trace_;
  Run run_;
  bool has_run_ = false;
  std::optional<Finding> last_;
};

}  // namespace tensorloupe::hunt
