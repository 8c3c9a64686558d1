#pragma once

#include "core/format/json_parts.h"
#include "core/hunt/judge/open_operation.h"
#include "core/hunt/judge/verdict.h"
#include "core/hunt/whereabouts.h"
#include "core/scan/statistics/statistics.h"

namespace tensorloupe::hunt {

// The type of an instruction's operands and result, which are tensors of one number.
inline constexpr const char* kRegister = "register";

// All that is said of one bad operation. It needs the program no more.
struct Finding {
  struct Measured {
    OpenedTensor opened;
    std::string name;  // Its own, or that of a Python variable. It may be empty.
    Statistics statistics;
    std::optional<Scalar> element;  // At the place of the verdict, where that means something.
    bool is_relevant = true;        // False for the other members of a list.
  };

  Verdict verdict;
  std::string op;
  std::string name;
  std::optional<std::int64_t> index;  // Operations count from 1, unless most are not seen.
  std::optional<std::int64_t> step;   // The same count, where it is in the timeline.
  bool is_past = false;               // The program has gone on since.
  std::vector<Measured> outputs;
  std::vector<Measured> inputs;
  std::vector<SourceFrame> python;
  std::vector<SourceFrame> native;
  std::optional<std::int64_t> rank;
  std::int64_t collectives_before = 0;  // A clock that the ranks of a job share.
};

// With the tensors, and Python's frames.
Finding measure_finding(OpenOperation& operation, Verdict verdict, std::int64_t thread, Job& job);

// Whole lines.
std::string finding_text(const Finding& finding, int precision);

json::Json finding_json(const Finding& finding);

}  // namespace tensorloupe::hunt
