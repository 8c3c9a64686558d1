// Where ggml runs its nodes, for tensor-hunt.
//
// On the CPU, every thread enters one of two functions for each node, and then waits at a barrier. So when
// the first thread enters with a new node, the one before is complete, and no thread has begun to reuse its
// memory. Breakpoints see another backend's nodes only when it has computed its whole part of the graph, and
// only if they are in the host's memory. The agent has a way of its own for those.
#include <algorithm>
#include <list>

#include "core/libraries/ggml/library.h"
#include "core/libraries/ggml/shortcut.h"

namespace tensorloupe {
namespace {

class GgmlFinder final : public OperationFinder {
 public:
  std::vector<std::string> marks() const override { return {"ggml_", "llama_set_warmup"}; }

  Coverage search(const LoadedCode& code) override {
    Coverage coverage;
    add_backend_sites(code, coverage);
    names_.search(code);
    evaluations_.add_sites(code, coverage);
    if (!code.symbol("ggml_graph_compute")) return coverage;

    const auto cpu = std::make_shared<CpuBackend>();
    const ggml::CpuCalls calls(code);
    backends_.set_cpu(calls);
    const auto shortcut = std::make_shared<ggml::GraphShortcut>(names_, evaluations_, backends_, calls);
    for (const bool is_fused : {false, true}) {
      const char* const name =
          is_fused ? "ggml_compute_forward_rms_norm_mul_fused" : "ggml_cpu_extra_compute_forward";
      const auto handler = [this, cpu, is_fused](Tracer& tracer) { enter_node(*cpu, is_fused, tracer); };
      if (const auto entry = coverage.add(code, name, Site::Use::Always, handler,
                                          ggml::GraphShortcut::for_nodes(shortcut, is_fused)))
        cpu->entries.push_back(*entry);
    }
    if (cpu->entries.empty())
      return {.blind_spot =
                  "this ggml does not export ggml_cpu_extra_compute_forward, so its nodes are not seen"};
    cpu->barrier = coverage.add(code, "ggml_barrier", Site::Use::OnRequest,
                                [cpu](Tracer& tracer) { reach_barrier(*cpu, tracer); });
    coverage.add(
        code, "ggml_graph_compute", Site::Use::Always,
        [this, cpu](Tracer& tracer) { enter_graph(cpu, tracer); }, shortcut);
    coverage.subject = "ggml's nodes";
    return coverage;
  }

 private:
  struct Graph {
    std::vector<Address> nodes;
    std::vector<StackFrame> callers;
    std::shared_ptr<const ggml::Evaluation> evaluation;
    std::size_t begun = 0;
    std::vector<Address> passed_over;
    std::optional<Operation> running;
  };

  struct CpuBackend {
    std::vector<Address> entries;
    std::optional<Address> barrier;
    std::list<std::weak_ptr<Graph>> graphs;  // Those that are being computed.
    bool tests_barrier = false;
    bool has_barrier_call = false;  // After each node. A compiler may have inlined it.
  };

  void add_backend_sites(const LoadedCode& code, Coverage& coverage) {
    const Tracer::Handler handler = [this](Tracer& tracer) { enter_backend(tracer); };
    const std::shared_ptr<Shortcut> shortcut = backends_.for_graphs(code, coverage, handler);
    for (const char* const name : {"ggml_backend_graph_compute", "ggml_backend_graph_compute_async"})
      coverage.add(code, name, Site::Use::Always, handler, shortcut);
    // For a build that has inlined those.
    for (const LoadedCode::Symbol& symbol : code.symbols_starting("_ZL")) {
      if (symbol.name.ends_with("_graph_computeP12ggml_backendP11ggml_cgraph") &&
          symbol.name.find("_cpu_") == std::string_view::npos)
        coverage.add(code, symbol.name, Site::Use::Always, handler, shortcut);
    }
  }

  static void watch_entries(const CpuBackend& cpu, bool watches, Tracer& tracer) {
    for (const Address entry : cpu.entries) tracer.set_enabled(entry, watches);
  }

  static void finish_node(Graph& graph, Tracer& tracer) {
    std::optional<Operation> operation = std::exchange(graph.running, {});
    if (!operation) return;
    operation->callers = graph.callers;
    tracer.check(*operation);
  }

  void count_passed_over(const Graph& graph, Tracer& tracer) {
    std::vector<Address> nodes = graph.passed_over;
    nodes.insert(nodes.end(), graph.nodes.begin() + graph.begun, graph.nodes.end());
    ggml::count_passed_over(names_, nodes, graph.begun == 0 ? Address{} : graph.nodes[graph.begun - 1],
                            tracer);
  }

  void enter_graph(const std::shared_ptr<CpuBackend>& cpu, Tracer& tracer) {
    const auto graph = std::make_shared<Graph>(
        Graph{ggml::nodes_in(tracer.scope(), Address{tracer.argument(0)}), tracer.backtrace(),
              evaluations_.enter_part({tracer.argument(0)}, tracer)});
    cpu->graphs.remove_if([](const auto& other) { return other.expired(); });
    cpu->graphs.push_back(graph);
    watch_entries(*cpu, true, tracer);
    tracer.on_return([this, graph](Tracer& later) {
      finish_node(*graph, later);
      const bool was_aborted = (later.result() & UINT32_MAX) != 0;
      if (!was_aborted) count_passed_over(*graph, later);
      ggml::end_graph(later);
    });
  }

  // The thread's parameters come first, and the node last. Between them may be one that is fused into it.
  void enter_node(CpuBackend& cpu, bool is_fused, Tracer& tracer) {
    const Address node{tracer.argument(is_fused ? 2 : 1)};
    for (const std::weak_ptr<Graph>& weak : cpu.graphs) {
      const std::shared_ptr<Graph> graph = weak.lock();
      if (!graph) continue;
      const auto found = std::find(graph->nodes.begin() + graph->begun, graph->nodes.end(), node);
      if (found == graph->nodes.end()) continue;
      const Address fused{is_fused ? tracer.argument(1) : 0};
      std::remove_copy(graph->nodes.begin() + graph->begun, found, std::back_inserter(graph->passed_over),
                       fused);
      graph->begun = found - graph->nodes.begin() + 1;
      finish_node(*graph, tracer);
      graph->running = ggml::read_operation(names_, node, fused, tracer);
      if (!graph->running) return;
      add_location(*graph->running, node, graph->evaluation, tracer.scope());
      tracer.prepare(*graph->running);
      return spare_other_threads(cpu, graph->running->op, tracer);
    }
  }

  // With many threads, it is cheaper to let the others pass, and to stop once more at the barrier.
  static void spare_other_threads(CpuBackend& cpu, const std::string& op, Tracer& tracer) {
    const std::int64_t threads = tracer.scope().memory->read_signed(Address{tracer.argument(0)} + 4, 4);
    if (!cpu.barrier || threads <= 2 || cpu.graphs.size() != 1 || tracer.is_stopping()) return;
    // These have no barrier inside them.
    cpu.tests_barrier = op == "ADD" || op == "MUL" || op == "GET_ROWS" || op == "RMS_NORM";
    tracer.set_enabled(*cpu.barrier, cpu.has_barrier_call || cpu.tests_barrier);
    if (cpu.has_barrier_call) watch_entries(cpu, false, tracer);
  }

  static void reach_barrier(CpuBackend& cpu, Tracer& tracer) {
    cpu.has_barrier_call = cpu.has_barrier_call || cpu.tests_barrier;
    watch_entries(cpu, true, tracer);
    tracer.set_enabled(cpu.barrier.value_or(Address{}), false);
  }

  void enter_backend(Tracer& tracer) {
    Memory& memory = *tracer.scope().memory;
    const ggml::BackendKind kind =
        ggml::backend_kind(memory.read_unsigned(memory.read_pointer(Address{tracer.argument(0)}), 8));
    if (kind == ggml::BackendKind::Cpu || tracer.is_nested()) return;
    std::vector<Address> nodes = ggml::nodes_in(tracer.scope(), Address{tracer.argument(1)});
    ggml::remove_idle(nodes, tracer.scope());
    const auto evaluation = evaluations_.enter_part({tracer.argument(1)}, tracer);
    std::vector<Operation> operations;
    for (const Address node : nodes) {
      std::optional<Operation> operation = ggml::read_operation(names_, node, {}, tracer);
      if (operation && kind == ggml::BackendKind::Blas) {
        add_location(*operation, node, evaluation, tracer.scope());
        operations.push_back(std::move(*operation));
      } else if (operation) {
        tracer.skip(operation->op,
                    memory.is_own()
                        ? "it runs on a device, and this ggml lacks a function that the agent needs for "
                          "that; llama.cpp's -dev none keeps it on the CPU"
                        : "it runs on a device, where only the agent checks it: start the program with "
                          "`tensorloupe hunt -- PROGRAM`, or with `tensor-hunt --fast` before `run`");
      }
    }
    tracer.on_return([operations](Tracer& later) { check_together(operations, later); });
  }

  // By now a later node may have taken the memory of an earlier one.
  static void check_together(std::vector<Operation> operations, Tracer& tracer) {
    const auto extent_of = [&](const OperationTensor& tensor) {
      std::optional<Range> extent;
      attempt([&] { extent = tensor.open(tracer.scope()).view.stored_range(); });
      return extent.value_or(Range{});
    };
    const auto written =
        mapped(operations, [&](const Operation& each) { return extent_of(each.outputs.front()); });
    for (std::size_t i = 0; i < operations.size(); ++i) {
      const auto is_reused = [&](Range range) {
        return std::any_of(written.begin() + i + 1, written.end(),
                           [&](Range later) { return later.overlaps(range); });
      };
      if (is_reused(written[i])) {
        tracer.skip(operations[i].op, "the BLAS backend reused its memory before it returned");
        continue;
      }
      for (OperationTensor& input : operations[i].inputs) {
        if (i + 1 < operations.size() && is_reused(extent_of(input))) input.lose(extent_of(input));
      }
      tracer.check(operations[i]);
    }
    ggml::end_graph(tracer);
  }

  ggml::OpNames names_;
  ggml::Evaluations evaluations_{names_};
  ggml::BackendShortcuts backends_{names_, evaluations_};
};

}  // namespace

std::unique_ptr<OperationFinder> ggml_operation_finder() { return std::make_unique<GgmlFinder>(); }

}  // namespace tensorloupe
