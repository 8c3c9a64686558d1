#pragma once

#include "core/hunt/judge/events.h"
#include "core/trace/alignment.h"

namespace tensorloupe::hunt {

// Compares a run with a trace, output by output.
class ReferenceRun {
 public:
  ReferenceRun(const Trace& trace, Closeness closeness, Listener& listener, Job& job);

  struct Outcome {
    bool has_partner = false;
    bool is_in_doubt = false;  // These two are as in Aligner::Match.
    bool confirms_doubtful = false;
    bool is_unproven = false;        // It agrees only by its statistics, which a shuffled tensor would too.
    std::optional<Verdict> verdict;  // It differs, and none of its inputs did.
  };
  // `tensor` is that output, with the operation's op and name, and `event` is its record.
  Outcome compare(OpenOperation& operation, std::size_t output, const ResolvedTensor& tensor,
                  const TraceEvent& event, Job& job);
  void finish();

  // A trace of an earlier release has the operations that print a tensor, and no modules.
  bool has_printing() const { return has_printing_; }

  const Trace& trace() const { return trace_; }
  const std::vector<Gaps::Gap>& gaps() const { return gaps_.all(); }
  // Null takes all.
  using Filter = std::function<bool(const EventKey&, const EventPlace&)>;
  Unpaired missing_in(const Gaps::Gap& gap, const Filter& is_wanted) const;
  Summary::Against summary() const;

 private:
  struct Pair {
    ErrorRow row;
    std::optional<std::int64_t> first_mismatch;
    Gaps::Flow flow;
  };

  Pair measure(const TensorView& view, const TraceEvent& actual, const TraceEvent& expected, Job& job);
  void settle_earlier_pairs(const Aligner::Match& match);
  void accept(Pair pair);
  void add_extra(std::int64_t operation, const std::string& op, const std::string& name,
                 const Gaps::Flow& flow);

  const Trace& trace_;
  Closeness closeness_;
  Listener& listener_;
  Aligner aligner_;
  Provenance differing_;
  Provenance differing_before_doubt_;
  std::vector<ErrorRow> rows_;
  std::optional<Pair> doubtful_;
  Unpaired extra_;
  Gaps gaps_;
  std::int64_t unshared_ = 0;
  bool is_unpermuted_ = false;
  bool has_printing_ = false;
};

}  // namespace tensorloupe::hunt
