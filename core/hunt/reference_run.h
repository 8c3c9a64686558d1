#pragma once

#include "core/hunt/error_table.h"
#include "core/hunt/open_operation.h"
#include "core/hunt/provenance.h"
#include "core/hunt/verdict.h"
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
    std::optional<Verdict> verdict;  // It differs, and none of its inputs did.

    // An operation that differs may also be one that the reference lacks. The next one tells which.
    bool is_in_doubt = false;
    bool confirms_doubtful = false;
  };
  Outcome compare(OpenOperation& operation, std::size_t output, const Event& event, int precision, Job& job);

  const std::vector<ErrorRow>& rows() const { return rows_; }
  std::int64_t extra_count() const { return extra_count_ + (doubtful_ ? 1 : 0); }
  std::int64_t missing_count() const { return trace_->size() - alignment_.paired_count(); }

 private:
  struct Pair {
    std::int64_t position;
    ErrorRow row;
    std::optional<std::int64_t> first_mismatch;
  };

  Pair measure(const Event& event, std::int64_t position, Job& job) const;
  void accept(Pair pair);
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
  std::int64_t extra_count_ = 0;
  bool lines_agree_ = false;  // At the last pair.
};

}  // namespace tensorloupe::hunt
