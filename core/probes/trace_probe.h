#pragma once

#include "core/probes/location_probe.h"
#include "core/scan/comparison/compare.h"

namespace tensorloupe {

inline constexpr std::string_view kTraceCommand = "tensor-trace";

// At least one of the two folders is set.
struct TraceRequest {
  ProbeSite site;
  std::optional<std::string>
      to;  // If another probe is writing there, and `force` is not set, the two share the trace.
  bool with_values = false;
  bool force = false;
  std::optional<std::string> against;
  ToleranceOptions tolerance;
};

// Returns the lines that tell the user.
std::string add_trace_probe(const TraceRequest& request, Probes& probes, Context& context);

}  // namespace tensorloupe
