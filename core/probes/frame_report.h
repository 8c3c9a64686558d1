#pragma once

#include "core/session/context.h"

namespace tensorloupe {

// A table of the tensors in a frame, or in the selected one, for the report of a stop. Empty if there are
// none.
std::string frame_report(std::optional<std::int64_t> level, std::string_view heading, Context& context);

}  // namespace tensorloupe
