#pragma once

#include <map>
#include "core/format/resolved_tensor.h"
#include "core/operand/evaluator.h"
#include "core/operand/operand.h"
#include "core/scan/engine/job.h"

namespace tensorloupe {

// What `@name` stands for. No view has the name of a snapshot.
struct NamedTensors {
  std::map<std::string, Operand, std::less<>> views;
  std::map<std::string, ResolvedTensor, std::less<>> snapshots;
};

// What it takes to open an operand.
struct OpenContext {
  const NamedTensors& names;
  Evaluator& evaluator;
  Console& console;
  Debugger& debugger;
  std::int64_t threads;

  Job job() const { return {&console, threads}; }
};

}  // namespace tensorloupe
