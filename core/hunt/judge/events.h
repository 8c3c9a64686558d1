#pragma once

#include "core/base/unchecked.h"
#include "core/hunt/judge/dismissed.h"
#include "core/hunt/judge/finding.h"
#include "core/hunt/judge/ranges.h"
#include "core/verify/ledger.h"

// All that the judge tells. Putting it into words is the report's job.
namespace tensorloupe::hunt {

// One output that has been checked.
struct Step {
  std::int64_t index;  // Of the operation.
  std::int64_t output;
  std::string op;
  std::string name;
  std::string_view dtype;
  Shape shape;

  // Not under --when, nor for integers.
  struct Measures {
    std::int64_t nan;
    std::int64_t inf;
    std::optional<std::pair<double, double>> range;
  };
  std::optional<Measures> measures;
  std::optional<std::int64_t> training_step;
  std::optional<std::string> module;
};

// The run so far.
struct Summary {
  std::int64_t checked = 0;
  std::int64_t findings = 0;
  std::int64_t unreported = 0;  // Operations that passed on bad values which are neither findings nor masks.
  Unchecked unchecked;
  std::vector<std::string> blind_spots;
  std::vector<Dismissed> discarded;
  std::vector<Dismissed> ignored;
  std::span<const RangeRow> ranges;  // They last until the next check.

  std::optional<verify::Record> verification;

  // The first bad value of a run in which a trace is the point.
  struct Tolerated {
    std::int64_t index;
    OperationId operation;
    Verdict verdict;
  };
  std::optional<Tolerated> first_tolerated;

  struct Against {
    std::span<const ErrorRow> rows;  // They last until the next check.
    Unpaired extra;
    Unpaired missing;
    std::int64_t unshared = 0;   // Modules that the other library has nothing like.
    bool is_unpermuted = false;  // See PortFit.
  };
  std::optional<Against> against;
};

// It is called during a check, on that thread. What it throws ends the check.
class Listener {
 public:
  virtual ~Listener() = default;

  // Steps take time to locate, and not every listener has a use for them.
  virtual bool wants_steps() const = 0;
  virtual void on_step(Step step) = 0;

  // Under --to or --against: a step as a line of a trace. Its values can be read only now.
  virtual void on_record(const EventPlace& place, const std::string& record, const TensorView& values,
                         Job& job) = 0;

  // A step has its partner in the reference, perhaps some operations later.
  virtual void on_pair(const ErrorRow& row) = 0;

  virtual void on_finding(Finding finding) = 0;

  // What would be the finding, if the program were killed now. Only for the first suspect of each place.
  virtual void on_suspect(std::int64_t number, const Finding& finding) = 0;

  // Once for each reason. A blind spot has no `op`.
  virtual void on_unchecked(const std::string& op, const std::string& reason) = 0;

  // An engine's own remark.
  virtual void on_note(const std::string& note) = 0;
};

}  // namespace tensorloupe::hunt
