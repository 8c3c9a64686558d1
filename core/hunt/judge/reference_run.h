#pragma once

#include "core/hunt/judge/error_table.h"
#include "core/hunt/judge/gaps.h"
#include "core/hunt/judge/open_operation.h"
#include "core/hunt/judge/provenance.h"
#include "core/hunt/judge/verdict.h"
#include "core/scan/comparison/compare.h"
#include "core/trace/alignment.h"

namespace tensorloupe::hunt {

// Compares a run with a trace, operation by operation.
class ReferenceRun {
 public:
  ReferenceRun(const Trace& trace, Closeness closeness, Job& job);

  // One output of this run.
  struct Event {
    const ResolvedTensor& tensor;  // With the operation's op and name.
    TraceEvent recorded;
  };

  struct Outcome {
    bool has_partner = false;
    bool is_unproven = false;        // It agrees only by its statistics, which a shuffled tensor would too.
    std::optional<Verdict> verdict;  // It differs, and none of its inputs did.

    // An operation that differs may also be one that the reference lacks. The next one tells which.
    bool is_in_doubt = false;
    bool confirms_doubtful = false;
  };
  Outcome compare(OpenOperation& operation, std::size_t output, const Event& event, int precision, Job& job);

  const std::vector<ErrorRow>& rows() const { return rows_; }

  Unpaired extra() const;
  Unpaired missing() const;

  const std::vector<Gaps::Gap>& gaps() const { return gaps_.all(); }
  std::vector<Alignment::Unpaired> missing_in(const Gaps::Gap& gap) const {
    return alignment_.unpaired_in(gap.begin, gap.end);
  }

 private:
  struct Pair {
    std::int64_t position;
    ErrorRow row;
    std::optional<std::int64_t> first_mismatch;
    Gaps::Flow flow;
  };

  Pair measure(const Event& event, std::int64_t position, Job& job) const;
  void accept(Pair pair);
  void add_extra(std::int64_t operation, const std::string& op, const std::string& name,
                 const Gaps::Flow& flow);
  bool is_on_foreign_line(const Event& event) const;
  bool inherits(OpenOperation& operation, std::size_t output) const;
  Verdict describe(const Event& event, const Pair& pair, int precision, Job& job) const;

  const Trace* trace_;
  Closeness closeness_;
  Alignment alignment_;
  Provenance differing_;
  Provenance differing_before_doubt_;
  std::vector<ErrorRow> rows_;
  std::optional<Pair> doubtful_;
  Unpaired extra_;
  Gaps gaps_;
  bool lines_agree_ = false;  // At the last pair.
};

}  // namespace tensorloupe::hunt
