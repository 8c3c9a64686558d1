#pragma once

#include <atomic>
#include <list>

#include "core/libraries/ggml/backend_runner.h"

namespace tensorloupe::ggml {

// The agent's hooks for the backends other than the CPU's.
class BackendShortcuts {
 public:
  BackendShortcuts(const OpNames& names, Evaluations& evaluations)
      : names_(names), evaluations_(evaluations) {}

  // For the module's functions that take a backend and a graph. It leaves them to `handler` if ggml lacks a
  // function that it calls.
  std::shared_ptr<Shortcut> for_graphs(const LoadedCode& code, Coverage& coverage, Tracer::Handler handler);

  // The one that was loaded last computes the references for the others. ggml tries several builds of it.
  void set_cpu(const CpuCalls& cpu) { cpu_ = cpu; }

  // Before the CPU's backend computes a graph. See LiveGgml::follow_copies.
  void follow_copies_to_cpu(LiveCall& call, std::uint64_t graph);

 private:
  class ForGraphs;

  void enter_graph(LiveGgml& ggml, LiveCall& call);
  void free_backend(LiveCall& call);

  const OpNames& names_;
  Evaluations& evaluations_;
  CpuCalls cpu_;
  std::list<LiveGgml> libraries_;
  std::atomic<LiveGgml*> latest_ = nullptr;
  std::map<void*, BackendRunner> runners_;  // By backend.
};

}  // namespace tensorloupe::ggml
