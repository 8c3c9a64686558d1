#pragma once

#include "core/scan/comparison/compare.h"
#include "core/trace/reader.h"

namespace tensorloupe {

// How a tensor stands to an event of a reference.
struct TraceFinding {
  enum class Kind : std::uint8_t { Close, Different, CloseByStatistics };
  Kind kind;
  std::function<std::string(int precision)> text;  // Whole lines. Null if it is close. It reads no tensor.
};

// Of an event that has them.
ResolvedTensor open_values(const TraceEvent& event, Job& job);
Tolerance tolerance_for(const ToleranceOptions& options, const TensorView& actual, const TraceEvent& expected,
                        const TensorView& values);

struct TraceComparison {
  ToleranceOptions tolerance;

  // A tensor that is at hand. Its fingerprint is asked for only if the reference has one.
  TraceFinding check(const ResolvedTensor& actual, const std::function<Fingerprint()>& fingerprint,
                     const TraceEvent& expected, Job& job) const;

  // Neither needs the program.
  TraceFinding check(const TraceEvent& actual, const TraceEvent& expected, Job& job) const;
};

}  // namespace tensorloupe
