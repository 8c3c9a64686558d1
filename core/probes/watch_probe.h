#pragma once

#include "core/probes/location_probe.h"

namespace tensorloupe {

inline constexpr std::string_view kWatchCommand = "tensor-watch";

// Sets a hardware watchpoint on one element. Returns the line that tells the user.
std::string add_watch_probe(const Operand& element, Probes& probes, Context& context);

}  // namespace tensorloupe
