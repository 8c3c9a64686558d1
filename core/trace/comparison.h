#pragma once

#include "core/scan/comparison/compare.h"
#include "core/trace/reader.h"

namespace tensorloupe {

// How a tensor stands to an event of a reference.
struct TraceFinding {
  enum class Kind : std::uint8_t { Close, Different, CloseByStatistics };
  Kind kind;
  std::string text;  // Whole lines, unless it is close.
};

// Of an event that has them.
ResolvedTensor open_values(const TraceEvent& event, Job& job);
Tolerance tolerance_for(const ToleranceOptions& options, const TensorView& actual, const TraceEvent& expected,
                        const TensorView& values);

struct TraceComparison {
  ToleranceOptions tolerance;
  int precision = 4;

  // A tensor that is at hand. Its fingerprint is asked for only if the reference has one.
  TraceFinding check(const ResolvedTensor& actual, const std::function<Fingerprint()>& fingerprint,
                     const TraceEvent& expected, Job& job) const;

  // Neither needs the program.
  TraceFinding check(const TraceEvent& actual, const TraceEvent& expected, Job& job) const;

  // Events pair by their position. Absent if the two are as long, and all are close.
  struct Difference {
    std::int64_t position;
    std::string text;
  };
  std::optional<Difference> first_difference(const Trace& actual, const Trace& expected, Job& job) const;
};

}  // namespace tensorloupe
