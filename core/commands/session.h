#pragma once

#include <map>

#include "core/commands/settings.h"

namespace tensorloupe {

// A tensor as the user named it: nothing in it has been evaluated.
struct Operand {
  std::string expression;
  Arguments options;  // Only the view options count.
};

// What one debugger remembers between commands. Nothing in it comes from the program, so nothing goes stale.
struct Session {
  Settings settings;
  std::map<std::string, Operand, std::less<>> views;
};

}  // namespace tensorloupe
