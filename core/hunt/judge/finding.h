#pragma once

#include "core/hunt/judge/verdict.h"
#include "core/scan/statistics/statistics.h"

namespace tensorloupe::hunt {

// All that is known of one bad operation. It needs the program no more.
struct Finding {
  struct Measured {
    OpenedTensor opened;
    std::string name;  // Its own, or that of a Python variable. It may be empty.
    Statistics statistics;
    std::optional<Scalar> element;  // At the place of the verdict, where that means something.
    bool is_relevant = true;        // False for the other members of a list.
  };

  // How far the program had gone on when it became certain.
  enum class Delay : std::uint8_t { None, NextOperation, EndOfRun };

  Verdict verdict;
  std::string op;
  std::string name;
  std::string note;                   // The library's.
  std::optional<std::int64_t> index;  // Operations count from 1. A trap has no number.
  std::optional<std::int64_t> step;   // The same count, where it is in the timeline.
  Delay delay = Delay::None;
  std::vector<Measured> outputs;
  std::vector<Measured> inputs;
  std::vector<SourceFrame> python;
  std::vector<SourceFrame> native;
  std::optional<std::int64_t> rank;
  std::int64_t collectives_before = 0;  // A clock that the ranks of a job share.
};

// "out", "in0" and so on. There are none once the program has gone on.
std::vector<std::pair<std::string, const OpenedTensor*>> named_tensors(const Finding& finding);

// With all that the operation and its call site can tell.
Finding measure_finding(OpenOperation& operation, Verdict verdict, Job& job);

}  // namespace tensorloupe::hunt
