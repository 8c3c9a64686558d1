#include "core/libraries/ggml/shortcut.h"

#include <thread>

#include "core/libraries/ggml/codes.h"

namespace tensorloupe::ggml {
namespace {

std::uint64_t source_of(std::uint64_t node, std::int64_t position) {
  return load(node + kSourcesOffset + (position * kWord));
}

bool overlap(const LiveTensor& one, const LiveTensor& other) {
  return Range{{one.data}, one.extent()}.overlaps({{other.data}, other.extent()});
}

}  // namespace

class GraphShortcut::NodeShortcut final : public Shortcut {
 public:
  NodeShortcut(std::shared_ptr<GraphShortcut> owner, bool is_fused)
      : owner_(std::move(owner)), is_fused_(is_fused) {}

  // The thread's parameters start with its number.
  void enter(LiveCall& call) override {
    const std::uint64_t node = call.argument(is_fused_ ? 2 : 1);
    if (load<std::int32_t>(call.argument(0)) != 0) return owner_->await_node(call, node);
    LiveCall* const graph = call.outer(*owner_);
    if (graph == nullptr) return owner_->lose_track(call);
    owner_->begin_node(*graph, node, is_fused_ ? call.argument(1) : 0);
  }

 private:
  std::shared_ptr<GraphShortcut> owner_;
  bool is_fused_;
};

GraphShortcut::GraphShortcut(const OpNames& names, Evaluations& evaluations, BackendShortcuts& backends,
                             const CpuCalls& cpu)
    : names_(names), evaluations_(evaluations), backends_(backends), cpu_(cpu) {
  for (std::int64_t code = 0; code < std::ssize(dtypes_); ++code) {
    const Dtype* const dtype = dtype_for(kGgmlCodes, code);
    if (dtype != nullptr && dtype->block == nullptr) dtypes_[code] = dtype;
  }
}

std::shared_ptr<Shortcut> GraphShortcut::for_nodes(std::shared_ptr<GraphShortcut> owner, bool is_fused) {
  return std::make_shared<NodeShortcut>(std::move(owner), is_fused);
}

void GraphShortcut::enter(LiveCall& call) {
  Run* const run = std::ranges::find_if(runs_, [](Run& one) { return !one.is_taken.exchange(true); });
  if (run == runs_.end()) return;
  const std::uint64_t graph = call.argument(0);
  run->next = load(graph + (2 * kWord));
  run->end = run->next + (load<std::int32_t>(graph + 4) * kWord);
  run->running = 0;
  call.state = run;
  call.consult([&](Tracer& tracer) { evaluations_.enter_part({graph}, tracer); });
  backends_.follow_copies_to_cpu(call, graph);
  call.await();
}

void GraphShortcut::leave(LiveCall& call, bool has_returned) {
  Run& run = *static_cast<Run*>(call.state);
  if (has_returned) finish_node(call, run);
  if (run.trial) call.locked([&](const Scope& /*scope*/) { run.trial.reset(); });
  const bool was_aborted = !has_returned || (call.result() & UINT32_MAX) != 0;
  if (!was_aborted) pass_over(call, run, run.end, 0);
  if (call.may_have_suspects([](LiveCall::Visit /*visit*/) { return false; }))
    call.consult([](Tracer& tracer) { end_graph(tracer); });
  run.begun = 0;
  run.is_taken = false;
}

void GraphShortcut::lose_track(LiveCall& call) {
  if (has_lost_track_.exchange(true)) return;
  call.consult([](Tracer& tracer) {
    tracer.skip("a node",
                "it runs outside the graphs that are followed, and no thread waits for checks since");
  });
}

// A ggml without a barrier after each node would leave a thread waiting for ever.
void GraphShortcut::await_node(LiveCall& call, std::uint64_t node) {
  constexpr int kSpins = 1 << 8;
  constexpr int kYields = 1 << 16;
  constexpr int kSleeps = kYields + 10'000;
  for (int round = 0; !has_lost_track_ && call.is_hunting(); ++round) {
    // The first runs are taken first, so most rounds end early.
    for (const Run& run : runs_) {
      if (run.begun.load(std::memory_order_acquire) == node) return;
      if (round < kSpins && !run.is_taken.load(std::memory_order_relaxed)) break;
      if (run.is_checking.load(std::memory_order_relaxed)) round = std::min(round, kYields);
    }
    // A backend may compute on the CPU within a call of ours, whose graph no hook has seen.
    if (round >= kSpins && std::ranges::none_of(runs_, [](const Run& run) { return run.is_taken.load(); }))
      return;
    if (round == kSleeps) return lose_track(call);
    if (round >= kYields) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    if (round >= kSpins) std::this_thread::yield();
  }
}

// A node's layout is confirmed as its op is first met.
GraphShortcut::Role GraphShortcut::role_of(LiveCall& graph, std::uint64_t node) {
  const auto code = load<std::uint32_t>(node + kOpOffset);
  if (code >= roles_.size()) return Role::Unknown;
  if (const Role role = roles_[code].load(std::memory_order_relaxed); role != Role::Unknown) return role;
  graph.consult([&](Tracer& tracer) {
    attempt([&] {
      const std::string op = names_.of(node_at(tracer.scope(), Address{node}));
      roles_[code] = is_view(op)        ? Role::View
                     : op == "SET_ROWS" ? Role::SetsRows
                     : op == "CPY"      ? Role::Copies
                                        : Role::Computes;
    });
  });
  return roles_[code];
}

bool GraphShortcut::read(std::uint64_t node, LiveTensor& tensor) const {
  const auto type = load<std::uint32_t>(node);
  tensor.dtype = type < dtypes_.size() ? dtypes_[type] : nullptr;
  tensor.data = load(node + kDataOffset);
  tensor.rank = kMaxDims;
  for (std::int64_t axis = 0; axis < kMaxDims; ++axis) {
    tensor.lengths[kMaxDims - 1 - axis] = load<std::int64_t>(node + kLengthsOffset + (axis * kWord));
    tensor.byte_strides[kMaxDims - 1 - axis] = load<std::int64_t>(node + kStepsOffset + (axis * kWord));
  }
  return tensor.dtype != nullptr && tensor.data != 0;
}

// SET_ROWS has an index for each row of its source. Its third axis and its fourth are broadcast.
bool GraphShortcut::each_row_written(std::uint64_t node, LiveCall::Visit visit) const {
  LiveTensor whole;
  LiveTensor indices;
  if (!read(node, whole) || !read(source_of(node, 1), indices) || indices.extent() == 0) return false;
  LiveTensor rows{.dtype = whole.dtype, .rank = 2};
  rows.lengths = {0, whole.lengths[3]};
  rows.byte_strides = {whole.byte_strides[2], whole.byte_strides[3]};
  for (std::int64_t matrix = 0; matrix < whole.lengths[0] * whole.lengths[1]; ++matrix) {
    const std::array place{matrix / whole.lengths[1], matrix % whole.lengths[1]};
    const std::uint64_t first =
        whole.data + (place[0] * whole.byte_strides[0]) + (place[1] * whole.byte_strides[1]);
    const std::uint64_t list = indices.data + (place[0] % indices.lengths[1] * indices.byte_strides[1]) +
                               (place[1] % indices.lengths[2] * indices.byte_strides[2]);
    const auto index_at = [&](std::int64_t i) -> std::int64_t {
      const std::uint64_t at = list + (i * indices.byte_strides[3]);
      return indices.dtype->byte_size == kWord ? load<std::int64_t>(at) : load<std::int32_t>(at);
    };
    // Those that follow each other are taken together.
    for (std::int64_t i = 0; i < indices.lengths[3]; i += rows.lengths[0]) {
      const std::int64_t row = index_at(i);
      std::int64_t& count = rows.lengths[0] = 1;
      while (i + count < indices.lengths[3] && index_at(i + count) == row + count) ++count;
      rows.data = first + (row * whole.byte_strides[2]);
      if (row < 0 || row + count > whole.lengths[2] || !visit(rows)) return false;
    }
  }
  return true;
}

void GraphShortcut::finish_node(LiveCall& graph, Run& run) {
  const std::uint64_t node = run.running;
  const Role role = node == 0 ? Role::View : role_of(graph, node);
  const auto outputs = [&](LiveCall::Visit visit) {
    LiveTensor output;
    return role == Role::SetsRows ? each_row_written(node, visit) : read(node, output) && visit(output);
  };
  // A quantized source has no suspect.
  const auto inputs = [&](LiveCall::Visit visit) {
    for (const std::uint64_t user : {node, run.fused}) {
      for (std::int64_t position = 0; user != 0 && position < kMaxSources; ++position) {
        const std::uint64_t source = source_of(user, position);
        if (LiveTensor input; source != 0 && read(source, input) && !visit(input)) return false;
      }
    }
    return true;
  };
  if (role == Role::View) return;
  if (role == Role::Unknown || !graph.pass(outputs, inputs)) {
    graph.consult([&](Tracer& tracer) {
      std::optional<Operation> operation = operation_of(run, tracer);
      if (!operation) return;
      operation->is_verifiable = role != Role::Unknown;
      tracer.check(*operation);
    });
  }
  if (run.trial) finish_trial(graph, run);
}

std::optional<Operation> GraphShortcut::operation_of(const Run& run, Tracer& tracer) const {
  std::optional<Operation> operation = read_operation(names_, {run.running}, {run.fused}, tracer);
  if (!operation) return std::nullopt;
  add_location(*operation, {run.running}, evaluations_.of(tracer.thread()), tracer.scope());
  tracer.prepare(*operation);
  return operation;
}

void GraphShortcut::begin_trial(LiveCall& graph, Run& run) {
  const Role role = role_of(graph, run.running);
  const LiveNode& node = *live<LiveNode>(run.running);
  if (role == Role::Unknown || role == Role::View) return;
  graph.locked([&](const Scope& scope) {
    const std::string& op = ops_.of(node, scope);
    if (graph.is_hunting() && graph.ledger().is_due([&] { return key_of(node, op); }))
      run.trial = std::make_unique<NodeTrial>(node, live<LiveNode>(run.fused), op, backend_, graph, scope);
  });
}

void GraphShortcut::finish_trial(LiveCall& graph, Run& run) {
  graph.locked([&](const Scope& scope) {
    run.trial->judge(names_, cpu_, graph, scope);
    if (!run.trial->has_news()) run.trial.reset();
  });
  if (!run.trial) return;
  graph.consult([&](Tracer& tracer) {
    if (const std::optional<Operation> operation = operation_of(run, tracer))
      run.trial->report(*operation, tracer);
  });
  graph.locked([&](const Scope& /*scope*/) { run.trial.reset(); });
}

void GraphShortcut::pass_over(LiveCall& graph, Run& run, std::uint64_t until, std::uint64_t fused) {
  const auto is_flagged = [](std::uint64_t node) {
    return (load<std::uint32_t>(node + kFlagsOffset) & kComputeFlag) != 0;
  };
  for (; run.next < until; run.next += kWord) {
    const std::uint64_t node = load(run.next);
    const Role role = role_of(graph, node);
    if (node == fused || role == Role::View) continue;
    const std::uint64_t ran = until == run.end ? run.running : load(until);
    if (LiveTensor tensor; role != Role::Unknown && ((read(node, tensor) && tensor.extent() == 0) ||
                                                     (ran != 0 && is_flagged(ran) && !is_flagged(node))))
      continue;
    graph.consult([&](Tracer& tracer) { count_passed_over(names_, {{node}}, {ran}, tracer); });
  }
}

void GraphShortcut::begin_node(LiveCall& graph, std::uint64_t node, std::uint64_t fused) {
  Run& run = *static_cast<Run*>(graph.state);
  run.is_checking.store(true, std::memory_order_relaxed);
  std::uint64_t place = run.next;
  while (place < run.end && load(place) != node) place += kWord;
  finish_node(graph, run);
  if (place < run.end) {
    pass_over(graph, run, place, fused);
    run.next = place + kWord;
  }
  run.running = node;
  run.fused = fused;
  graph.forget_saved();
  if (LiveTensor output; role_of(graph, node) == Role::Computes && read(node, output)) {
    for (std::int64_t position = 0; position < kMaxSources; ++position) {
      std::uint64_t source = source_of(node, position);
      if (source == 0) continue;
      if (source == fused) source = source_of(fused, 0);
      if (LiveTensor input; read(source, input) && overlap(input, output)) graph.save(input);
    }
  }
  if (graph.modes().verifies) begin_trial(graph, run);
  run.is_checking.store(false, std::memory_order_relaxed);
  run.begun.store(node, std::memory_order_release);
}

}  // namespace tensorloupe::ggml
