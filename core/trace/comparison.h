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

// Where a side has no values. The names are for the text.
TraceFinding compare_fingerprints(const std::string& title, const Fingerprint& actual,
                                  const std::string& label, const Fingerprint& expected,
                                  const ToleranceOptions& options);

// A tensor that is at hand. It needs a fingerprint if the record has one. With its own `event`, the two
// may be of different libraries.
TraceFinding compare_with_record(const ResolvedTensor& actual, const std::optional<Fingerprint>& fingerprint,
                                 const TraceEvent& expected, const ToleranceOptions& options, Job& job,
                                 const TraceEvent* event = nullptr);

}  // namespace tensorloupe
