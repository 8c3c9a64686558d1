#pragma once

#include "core/commands/arguments.h"
#include "core/hunt/judge/request.h"
#include "core/operand/operand.h"
#include "core/probes/location_probe.h"
#include "core/scan/comparison/compare.h"
#include "core/session/settings.h"

// The options that several commands take, and what they become in a request.
namespace tensorloupe {

// --shape, --dtype, --strides, --order, --grad, --as, --format and --copy.
std::span<const Option> view_options();
OperandOptions operand_options(const Arguments& arguments);

// The line's expression, with its view options.
Operand operand_in(const Arguments& arguments);

// The same for a line that has no other options.
Operand operand_from(const std::string& line);

// With --edge, --precision, --threshold and --linewidth applied.
Settings with_overrides(Settings settings, const Arguments& arguments);

inline constexpr Option kRtolOption{"rtol", "X", "relative tolerance; the default follows the dtypes"};
inline constexpr Option kAtolOption{"atol", "X", "absolute tolerance; the default follows the dtypes"};
ToleranceOptions tolerance_in(const Arguments& arguments);

// Those two, and these.
inline constexpr Option kSnrOption{"snr", "DB", "the least signal-to-noise ratio that passes"};
inline constexpr Option kCosineOption{"cosine", "X", "the least cosine similarity that passes"};
Closeness closeness_in(const Arguments& arguments);

inline constexpr Option kPortOption{"port", "N", "listen on this port, rather than on any that is free"};

// The options that arm a hunt.
hunt::Request hunt_request_in(const Arguments& arguments);

// `own`, and around them --tensor, --on-return and --name.
std::vector<Option> with_site_options(std::vector<Option> own);
ProbeSite site_in(const Arguments& arguments);

}  // namespace tensorloupe
