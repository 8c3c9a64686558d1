#pragma once

#include <map>

#include "core/commands/stop.h"

namespace tensorloupe {

// A tensor as the user named it: nothing in it has been evaluated.
struct Operand {
  std::string expression;
  Arguments options;  // Only the view options count.
};

// What one debugger remembers between commands. No value in it comes from the program, so none goes stale.
struct Session {
  Settings settings;
  std::map<std::string, Operand, std::less<>> views;
  std::shared_ptr<Stop> stop = std::make_shared<Stop>();
};

}  // namespace tensorloupe
