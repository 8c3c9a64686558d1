#pragma once

#include <map>

#include "core/commands/probes.h"
#include "core/commands/stop.h"
#include "core/format/heading.h"

namespace tensorloupe {

// A tensor as the user named it: nothing in it has been evaluated.
struct Operand {
  std::string expression;
  Arguments options;  // Only the view options count.
};

// What one debugger remembers between commands. Only a probe refers to the program, and it checks which run
// that was.
struct Session {
  Settings settings;
  std::map<std::string, Operand, std::less<>> views;
  std::map<std::string, Heading, std::less<>> snapshots;  // No view has the name of one.
  std::shared_ptr<Stop> stop = std::make_shared<Stop>();
  std::shared_ptr<Probes> probes = std::make_shared<Probes>();
};

}  // namespace tensorloupe
