#pragma once

#include "core/viewer/history.h"
#include "core/viewer/stop_state.h"

namespace tensorloupe::viewer {

// The groups of the page's list. The history learns which objects the frame has.
Json list_groups(StopState& state, History& history);

}  // namespace tensorloupe::viewer
