#pragma once

#include "core/operand/open_context.h"
#include "core/session/settings.h"

namespace tensorloupe {

// What lasts from one request to the next. Nothing in it refers to a running program.
struct Session : NamedTensors {
  Settings settings;
};

}  // namespace tensorloupe
