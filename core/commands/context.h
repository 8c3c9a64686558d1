#pragma once

#include "core/commands/evaluator.h"
#include "core/scan/job.h"

namespace tensorloupe {

// What one command works with.
struct Context {
  Session& session;
  Evaluator& evaluator;
  Console& console;
  Debugger& debugger;

  Job job() const { return {&console, session.settings.threads}; }
};

}  // namespace tensorloupe
