#pragma once

#include <set>

#include "core/hunt/judge/bad_values.h"
#include "core/hunt/judge/reference_run.h"

namespace tensorloupe::hunt {

inline constexpr const char* kSuspectNotCleared =
    "the hunt has ended while it was following a bad value; --immediate reports each as it is made";

// Why operations count as unchecked while --name has matched none.
std::string unmatched_name_reason(const Request& request);

// Decides which operations of one run are findings. An engine calls it, from one thread at a time.
class Judge {
 public:
  // `reference` is the trace of --against, or null. It must outlive this, as must the request and the
  // listener. `run` is this run's number in a trace. Throws if the reference will not do.
  Judge(const Request& request, const Trace* reference, std::int64_t run, Listener& listener, Job& job);

  // After the operation has run.
  void check(const Operation& operation, const CallSite& site, Job& job);

  // Tracer::check_as_mask.
  bool check_as_mask(const Operation& operation, const std::vector<Extremes>& inputs, const Extremes& output);

  // An engine may let an operation pass whose outputs it has found healthy itself, unless the judge needs
  // every one. It then counts that here, and has those outputs forgotten which overlap `remembered`.
  bool is_tracing() const { return request_.to || reference_; }
  bool has_matched_name() const { return !request_.name || !left_out_; }
  void count_healthy(std::int64_t operations);
  void forget(Range written, bool is_all_written) { bad_values_.forget(written, is_all_written); }
  std::vector<Range> remembered(std::size_t most) const { return bad_values_.remembered(most); }

  // It must see each operation that reads or writes these, and with a suspect, what is handed over.
  std::vector<Range> watched(std::size_t most) const { return suspects_.open_ranges(most); }
  bool has_had_suspect() const { return suspects_.has_had_any(); }
  const Suspect* oldest_suspect() const { return suspects_.oldest_open(); }

  // Tracer::hand_over.
  void hand_over(const Operation& reader, Receiver receiver, const CallSite& site, Job& job);

  // For a hunt that has begun after the program.
  void lose_steps() { knows_steps_ = false; }

  // An instruction outside any operation, with its operands and its result as tensors of one number.
  void check_trap(const Operation& instruction, Verdict::Trapped trap, const CallSite& site, Job& job);

  // Before a collective, whose outputs the other ranks will fill.
  void receive(const Operation& collective, const CallSite& site, Job& job);

  // Tracer's, and LiveCall's.
  void report_wrong(const Operation& operation, const verify::Mismatch& mismatch, bool was_checked,
                    const CallSite& site, Job& job);
  void skip_verifying(const std::string& op, const std::string& reason);
  verify::Ledger& ledger() { return ledger_; }

  // Both count as unchecked. A blind spot is work that we cannot even count the operations of.
  void skip(const std::string& op, const std::string& reason);
  void add_blind_spot(const std::string& reason);

  // It keeps its place among the events.
  void note(const std::string& note) { listener_.on_note(note); }

  // When the program has ended, which may show a difference from the reference, or leave a suspect.
  void finish();

  const Request& request() const { return request_; }
  std::int64_t checked_count() const { return summary_.checked; }
  std::int64_t finding_count() const { return summary_.findings; }
  Summary summary() const;

  // All that could have held a bad value, and was not looked at.
  Unchecked unchecked() const;

 private:
  bool is_named(OpenOperation& operation) const;
  bool is_ignored(OpenOperation& operation) const;
  void try_name(OpenOperation& operation);
  void tell_steps(OpenOperation& operation, const BadValues::Outcome& outcome);
  void count_ignored(OpenOperation& operation);
  void decide(OpenOperation& operation, Verdict verdict, Suspect* suspect, Job& job);
  void report_suspects(Finding::Delay delay);
  bool is_traced(OpenOperation& operation) const;
  std::optional<std::int64_t> step_of(const OpenOperation& operation) const;
  void trace(OpenOperation& operation, Job& job);
  bool follow_reference(const ReferenceRun::Outcome& outcome, OpenOperation& operation, std::size_t output,
                        Job& job);
  Unpaired missing_in(const Gaps::Gap& gap) const;
  std::optional<Finding> first_open_gap() const;
  Finding finding_of(OpenOperation& operation, Verdict verdict, Job& job, bool is_whole = true) const;
  void report(Finding finding, Finding::Delay delay = Finding::Delay::None);

  const Request& request_;
  Listener& listener_;
  std::int64_t run_;
  Suspects suspects_;
  BadValues bad_values_;
  Ranges ranges_;
  verify::Ledger ledger_;
  std::set<verify::Kernel> wrong_kernels_;  // That are reported.
  std::optional<ReferenceRun> reference_;
  std::optional<Finding> doubtful_;
  std::map<std::int64_t, Finding> unpaired_;  // The first operation of each gap, by its number.
  Summary summary_;                           // `summary` adds the rest.
  std::int64_t seen_ = 0;
  std::int64_t collectives_ = 0;
  bool knows_steps_ = true;
  std::optional<Unchecked> left_out_ = Unchecked();  // By --name, until that has matched anything.
};

}  // namespace tensorloupe::hunt
