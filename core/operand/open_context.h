#pragma once

#include <map>
#include "core/format/resolved_tensor.h"
#include "core/operand/evaluator.h"
#include "core/operand/operand.h"
#include "core/scan/engine/job.h"

namespace tensorloupe {

// What a hunt has named at the stop of a finding. Once the program goes on, that memory may be anything.
struct StopNames {
  struct Named {
    std::string type_name;
    std::function<Tensor(const Scope&)> open;
  };
  std::uint64_t run_id = 0;
  std::uint64_t stop_number = 0;
  std::map<std::string, Named, std::less<>> tensors;

  bool hold(Debugger& debugger) const {
    return debugger.process() != nullptr && debugger.program().run_id == run_id &&
           debugger.process()->stop_number() == stop_number;
  }
};

// What `@name` stands for. No view has the name of a snapshot.
struct NamedTensors {
  std::map<std::string, Operand, std::less<>> views;
  std::map<std::string, ResolvedTensor, std::less<>> snapshots;
  std::optional<StopNames> stop_names;  // While they hold, they hide the others.

  // For when the user gives that name a meaning.
  void drop_stop_name(const std::string& name) {
    if (stop_names) stop_names->tensors.erase(name);
  }
};

// What it takes to open an operand.
struct OpenContext {
  const NamedTensors& names;
  Evaluator& evaluator;
  Console& console;
  Debugger& debugger;
  std::int64_t threads;

  // Told of each file that an operand names, before it is opened. It may throw.
  std::function<void(const Path&)> on_file;

  Job job() const { return {&console, threads}; }
  bool is_at_finding() const { return names.stop_names && names.stop_names->hold(debugger); }

  // While it lives, the evaluator has the names that the path's indices may use.
  Evaluator::InPython names_for(const AccessPath& path) const {
    using Source = AccessPath::Source;
    if (path.source != Source::File && path.source != Source::Named) evaluator.memory();
    if (path.source == Source::Python && is_at_finding()) evaluator.reach_all_python_frames();
    return {evaluator, path.source == Source::Python};
  }
};

}  // namespace tensorloupe
