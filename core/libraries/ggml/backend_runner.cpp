#include "core/libraries/ggml/backend_runner.h"

#include <fmt/core.h>

#include <ranges>

#include "core/base/text.h"

namespace tensorloupe::ggml {

BackendRunner::BackendRunner(LiveGgml& ggml, void* backend, Memory& memory)
    : ggml_(ggml),
      calls_(ggml.calls),
      backend_(backend),
      description_{printable(calls_.name(backend)), backend_kind(load(*static_cast<std::uint64_t*>(backend))),
                   &calls_},
      part_(calls_) {
  const auto code_of = [&](std::string_view op) { return ggml.names.code_of(op, memory); };
  const auto [sum_rows, get_rows, copy] =
      std::array{code_of("SUM_ROWS"), code_of("GET_ROWS"), code_of("CPY")};
  if (description_.is_device() && sum_rows && get_rows && copy)
    probes_.emplace(calls_, backend, Probes::Codes{*sum_rows, *get_rows, *copy});
}

void BackendRunner::free_device_memory() {
  if (probes_) probes_->free();
}

bool BackendRunner::plan(LiveCall& call, Tracer& tracer) {
  constexpr std::int64_t kMostStateBytes = std::int64_t{1} << 30;
  const std::uint64_t graph = call.argument(1);
  call_ = &call;
  graph_ = live<void>(graph);
  const Scope scope = tracer.scope();
  const auto op_of = [&](const LiveNode& node) -> const std::string& { return ggml_.ops.of(node, scope); };
  try {
    ggml_.evaluations.enter_part({graph}, tracer, ggml_.copies.opener());
    ggml_.copies.expire();
    part_.read(live_nodes(graph), op_of);
  } catch (const Error& error) {
    tracer.skip("a graph", error.what());
    return false;
  }
  may_fuse_ = description_.is_device() && part_.has_chain();
  std::int64_t state_bytes = 0;
  for (const GraphPart::Piece& piece : part_.state()) state_bytes += piece.range.size;
  const bool can_run_again = state_bytes <= kMostStateBytes;
  if (may_fuse_ && !can_run_again) {
    skip_from(0, "its graph overwrites more than 1 GiB that it reads, which is too much to save", tracer);
    return false;
  }
  verifies_ = call.modes().verifies && is_due(call, op_of);
  has_probes_ =
      !verifies_ && probes_ && can_run_again && call.needs_only_finiteness() && probes_->plan(part_, op_of);
  state_.resize(has_probes_ || may_fuse_ ? state_bytes : 0);
  const auto known = harmless_patterns_.find(probes_ ? probes_->pattern() : 0);
  are_probes_harmless_ = known == harmless_patterns_.end() ? std::nullopt : std::optional(known->second);
  return !part_.steps().empty();
}

bool BackendRunner::is_due(LiveCall& call, GraphPart::OpOf op_of) const {
  if (part_.steps().empty()) return false;
  const bool is = call.ledger().is_due([&] {
    std::uint64_t hash = 0;
    for (const GraphPart::Step& step : part_.steps())
      hash = verify::mixed(hash, key_of(*step.node, op_of(*step.node)));
    return hash;
  });
  if (!is) call.ledger().record.left_out += std::ssize(part_.steps()) - 1;
  return is;
}

// The program's own call does as much as it can, since only that lets a backend's exception pass.
void BackendRunner::enter() {
  const std::size_t count = part_.steps().size();
  has_probes_ = has_probes_ && probes_ && probes_->allocate();
  if (has_probes_ || may_fuse_) copy_state(Direction::Save);
  if (has_probes_ && probes_) {
    if (!are_probes_harmless_) probes_->spoil();
    return give_to_call(nodes_of_steps(0, count));
  }
  if (verifies_ && may_fuse_) return verify_in_steps();
  const int status = judge_steps(count - 1);
  if (status != 0 && !may_fuse_) return call_->return_with(static_cast<std::uint32_t>(status));
  if (status == 0) begin_step(count - 1, may_fuse_);
  if (!may_fuse_) return give_to_call(nodes_of_steps(count - 1, count));
  // So the last step is judged on what the program really gets, where a wrong fused kernel shows.
  copy_state(Direction::Restore);
  call_->await();
}

// Each step is judged from the inputs that it really had, so the last one runs alone too.
void BackendRunner::verify_in_steps() {
  const bool has_run = judge_steps(part_.steps().size()) == 0;
  call_->locked([&](const Scope& /*scope*/) { has_run&& trial_ ? trial_->keep_output() : trial_.reset(); });
  copy_state(Direction::Restore);
  call_->await();
}

void BackendRunner::leave(bool has_returned) {
  if (!has_returned || (call_->result() & UINT32_MAX) != 0) {
    skip_failed(has_probes_ ? 0 : part_.steps().size() - 1);
  } else {
    calls_.synchronize(backend_);
    if (has_probes_ && probes_) {
      judge_by_probes(*probes_);
    } else if (verifies_ && may_fuse_) {
      call_->locked([&](const Scope& scope) {
        if (trial_) trial_->compare_with_whole_run(*call_, scope);
      });
      report_trial();
    } else {
      end_step();
    }
  }
  if (call_->may_have_suspects([](LiveCall::Visit /*visit*/) { return false; }))
    consult([](Tracer& tracer) { end_graph(tracer); });
  if (operation_ || trial_) consult([&](Tracer& /*tracer*/) { operation_.reset(), trial_.reset(); });
}

// The copies stay until the next, since a finding is described after its handler has returned.
void BackendRunner::consult(FunctionRef<void(Tracer&)> handler) {
  call_->consult([&](Tracer& tracer) {
    ggml_.copies.expire();
    handler(tracer);
  });
}

void BackendRunner::copy_state(Direction direction) {
  std::byte* bytes = state_.data();
  for (const auto& [owner, range] : part_.state()) {
    direction == Direction::Save ? calls_.read(*owner, range, bytes) : calls_.write(*owner, range, bytes);
    bytes += range.size;
  }
}

std::span<LiveNode* const> BackendRunner::nodes_of_steps(std::size_t first, std::size_t end) const {
  const Probes* const probes = has_probes_ && probes_ ? &*probes_ : nullptr;
  const auto start_of = [&](std::size_t step) {
    return step == 0 ? 0 : probes != nullptr ? probes->end_of(step - 1) : part_.steps()[step - 1].end;
  };
  return (probes != nullptr ? probes->nodes() : part_.nodes()).first(start_of(end)).subspan(start_of(first));
}

void BackendRunner::give_to_call(std::span<LiveNode* const> nodes) {
  given_ = calls_.view_with(graph_, nodes);
  call_->replace_argument(1, reinterpret_cast<std::uintptr_t>(&given_));
  call_->await();
}

// An exception counts as a failure.
int BackendRunner::run(void* graph) {
  int status = -1;
  call_->locked([&](const Scope& /*scope*/) {
    attempt([&] {
      const std::uint64_t result = calls_.guarded.run(*call_, calls_.graph_compute_async, backend_, graph);
      calls_.guarded.run(*call_, calls_.synchronize, backend_);
      status = static_cast<int>(result);
    });
  });
  return status;
}

void BackendRunner::run_as_given() {
  copy_state(Direction::Restore);
  call_->return_with(static_cast<std::uint32_t>(run(graph_)));
}

void BackendRunner::judge_by_probes(Probes& probes) {
  if (!probes.read()) return look_closer(probes);
  const auto nothing = [](LiveCall::Visit /*visit*/) { return true; };
  for (std::size_t count = part_.steps().size(); count != 0; --count) call_->pass(nothing, nothing);
  if (are_probes_harmless_) return *are_probes_harmless_ ? void() : run_as_given();

  std::uint64_t probed = 0;
  consult([&](Tracer& /*tracer*/) { probed = hash_of_results(); });
  run_as_given();
  consult([&](Tracer& /*tracer*/) {
    constexpr std::size_t kMostPatterns = 1 << 14;
    if (harmless_patterns_.size() == kMostPatterns) harmless_patterns_.clear();
    harmless_patterns_[probes.pattern()] = probed == hash_of_results();
  });
}

void BackendRunner::look_closer(Probes& probes) {
  call_->rewind();
  copy_state(Direction::Restore);
  const bool has_run = judge_steps(part_.steps().size()) == 0;
  probes.read();
  if (const std::optional<std::size_t> step = has_run ? probes.first_mended() : std::nullopt) {
    consult([&](Tracer& tracer) {
      const LiveNode& node = *part_.steps()[*step].node;
      tracer.skip(fmt::format("{} '{}'", ggml_.ops.of(node, tracer.scope()), node.name.data()),
                  "it has a NaN or an infinity when its graph runs whole, but not node by node; suspect a "
                  "fused kernel of the backend");
    });
  }
  run_as_given();
}

// Not of a whole cache, whose new rows the attention has read.
std::uint64_t BackendRunner::hash_of_results() const {
  constexpr std::int64_t kLargestView = 1 << 20;
  std::uint64_t hash = 0;
  for (const GraphPart::Step& step : part_.steps()) {
    const LiveNode& node = *step.node;
    const bool is_cache = node.viewed != nullptr && calls_.nbytes(&node) > kLargestView;
    if (&step != &part_.steps().back() && (part_.is_used(node) || is_cache)) continue;
    const std::vector<std::byte> bytes = calls_.bytes_in(node);
    hash = (hash * 31) +
           std::hash<std::string_view>()({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  }
  return hash;
}

// The first `count`. Returns ggml's status.
int BackendRunner::judge_steps(std::size_t count) {
  consult([&](Tracer& tracer) { ggml_.follow_copies(part_.nodes(), tracer); });
  for (std::size_t step = 0; step < count; ++step) {
    begin_step(step, false);
    LiveGraph graph = calls_.view_with(graph_, nodes_of_steps(step, step + 1));
    if (const int status = run(&graph); status != 0) return skip_failed(step), status;
    end_step();
  }
  return 0;
}

// A run of the whole graph may never store what the step reads. So before one, those inputs are copied.
void BackendRunner::begin_step(std::size_t position, bool runs_whole) {
  consult([&](Tracer& tracer) {
    const GraphPart::Step& step = part_.steps()[position];
    const Address fused = step.fused != nullptr ? step.fused->address() : Address{};
    operation_ = read_operation(ggml_.names, step.node->address(), fused, tracer, ggml_.copies.opener());
    if (!operation_) return;
    add_location(*operation_, step.node->address(), ggml_.evaluations.of(tracer.thread()), tracer.scope());
    auto input = operation_->inputs.begin();
    for (const LiveNode* const source : step.node->sources) {
      if (runs_whole && source != nullptr && input != operation_->inputs.end())
        (input++)->may_be_freed = part_.writes(*source);
    }
    if (runs_whole && operation_->note.empty())
      operation_->note = "its output is from a run of the whole graph, in which nodes may be fused";
    operation_->is_verifiable = true;
    tracer.prepare(*operation_);
  });
  if (!verifies_) return;
  call_->locked([&](const Scope& scope) {
    const auto& [node, fused, end] = part_.steps()[position];
    trial_.reset();
    if (operation_ && call_->is_hunting())
      trial_.emplace(*node, fused, operation_->op, description_, *call_, scope);
  });
}

void BackendRunner::end_step() {
  consult([&](Tracer& tracer) {
    if (operation_) tracer.check(*operation_);
  });
  if (!trial_) return;
  call_->locked([&](const Scope& scope) {
    if (trial_) trial_->judge(ggml_.names, ggml_.cpu, *call_, scope);
  });
  report_trial();
}

void BackendRunner::report_trial() {
  if (!trial_ || !trial_->has_news()) return;
  consult([&](Tracer& tracer) {
    if (trial_ && operation_) trial_->report(*operation_, tracer);
  });
}

void BackendRunner::skip_from(std::size_t first, const char* reason, Tracer& tracer) {
  for (const GraphPart::Step& step : part_.steps() | std::views::drop(first))
    tracer.skip(ggml_.ops.of(*step.node, tracer.scope()), reason);
}

void BackendRunner::skip_failed(std::size_t first) {
  consult([&](Tracer& tracer) {
    operation_.reset();
    trial_.reset();
    skip_from(first, "its backend has failed to compute its graph", tracer);
  });
}

}  // namespace tensorloupe::ggml
