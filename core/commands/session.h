#pragma once

#include <map>

#include "core/commands/stop.h"
#include "core/format/heading.h"

namespace tensorloupe {

// A tensor as the user named it: nothing in it has been evaluated.
struct Operand {
  std::string expression;
  Arguments options;  // Only the view options count.
};

// What one debugger remembers between commands. Nothing in it points into the program, so nothing goes stale.
struct Session {
  Settings settings;
  std::map<std::string, Operand, std::less<>> views;
  std::map<std::string, Heading, std::less<>> snapshots;  // No view has the name of one.
  std::shared_ptr<Stop> stop = std::make_shared<Stop>();
};

}  // namespace tensorloupe
