#pragma once

#include "core/probes/location_probe.h"

namespace tensorloupe {

inline constexpr std::string_view kBreakCommand = "tensor-break";

// Stops where some element passes the test `when`; or, if that is "changed", where the tensor differs from
// the hit before. Returns the line that tells the user.
std::string add_break_probe(ProbeSite site, std::string when, Probes& probes, Debugger& debugger);

}  // namespace tensorloupe
