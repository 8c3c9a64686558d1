#pragma once

#include "core/commands/tolerance.h"
#include "core/io/trace.h"

namespace tensorloupe {

// How one hit of a trace stands to its reference.
struct TraceFinding {
  enum class Kind : std::uint8_t { Close, Different, CloseByStatistics };
  Kind kind;
  std::string text;  // Whole lines, unless it is close.
};

// `record` is that of `heading`, and is asked for only if the reference has a fingerprint.
TraceFinding check_against(const Heading& heading, const std::function<const TraceRecord&()>& record,
                           const TraceReference::Expected& expected, const ToleranceOptions& options,
                           int precision, Job& job);

}  // namespace tensorloupe
