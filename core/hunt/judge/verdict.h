#pragma once

#include <variant>

#include "core/format/error_measures.h"
#include "core/hunt/judge/gaps.h"
#include "core/hunt/judge/provenance.h"
#include "core/trace/comparison.h"
#include "core/verify/outcome.h"

namespace tensorloupe::hunt {

// What is known about one bad element.
struct Evidence {
  std::string meaning;
  const Dtype* dtype;
  double result;
  std::vector<double> operands;  // At its place. Empty unless they are known.

  // Each that has floats. A mask that cannot be the cause is left out.
  struct Input {
    std::string label;
    Tally tally;
  };
  std::vector<Input> inputs;
};

// One output beside its record.
struct ErrorRow {
  std::int64_t index;
  std::string op;
  std::string name;  // Its own, or the user's line.
  bool is_close = false;
  bool is_identical = false;
  ErrorMeasures error;
  std::int64_t output = 0;
  std::int64_t record = 0;            // Its partner's position in the reference.
  std::optional<std::string> module;  // Absent too if it has a name of its own, which says where it is.
};

// Why an operation is a finding. Positions count in the lists of an OpenOperation.
struct Verdict {
  // It has made a bad value that its inputs do not explain.
  struct Computed {
    std::optional<Evidence> evidence;  // Absent if the value is bad only by --when.
    std::vector<std::size_t> unread_inputs;
  };

  // One of its instructions is about to, or has called feraiseexcept.
  struct Trapped {
    std::string instruction;           // Empty for that call.
    std::optional<Evidence> evidence;  // Absent for an instruction that we do not model.
    bool is_in_libm = false;
    std::string locals;  // The engine's list of the tensors in the user's frame.
  };

  // It has used a bad value that is not reported yet.
  struct BadInput {
    Origin origin;
    std::optional<bool> has_nan;  // Absent if the input is overwritten.
    std::vector<std::string> blind_spots;
  };

  // It differs from its record in the reference, and none of its inputs did.
  struct Differs {
    TraceFinding comparison;
    std::vector<ErrorRow> rows;  // The last is its own.
    std::int64_t skipped = 0;    // Records just before, which this run lacks.
    std::optional<std::string> first_skipped;
    Closeness closeness;
  };

  // It starts a gap that no later pair has settled.
  struct NoPartner {
    Unpaired extra;
    Unpaired missing;
  };

  std::variant<Computed, Trapped, BadInput, Differs, NoPartner, verify::Mismatch> cause;
  std::optional<std::size_t> output;
  std::optional<std::int64_t> element;  // Of that output, in C order.
  std::optional<std::size_t> input;     // The one that was bad.
};

}  // namespace tensorloupe::hunt
