#include "core/libraries/ggml/backend_shortcut.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "core/scan/statistics/matches.h"

namespace tensorloupe::ggml {
namespace {

thread_local bool is_in_run;

bool is_copy_between_backends(const LiveNode* source) {
  if (source == nullptr || source->op != 0) return false;
  const std::string_view name = source->name.data();
  return original_name(name).size() != name.size();
}

}  // namespace

BackendKind backend_kind(std::uint64_t identifier) {
  constexpr std::uint64_t kCpu = 0x8aa3e69643c767aa;
  constexpr std::uint64_t kBlas = 0x97611ec0f4aea812;
  return identifier == kCpu ? BackendKind::Cpu : identifier == kBlas ? BackendKind::Blas : BackendKind::Other;
}

// One call. Whatever happens to the hunt meanwhile, the program gets its results.
class BackendShortcut::Run {
 public:
  Run(BackendShortcut& owner, LiveCall& call, BackendKind kind)
      : owner_(owner),
        calls_(owner.calls_),
        call_(call),
        kind_(kind),
        backend_(live<void>(call.argument(0))),
        graph_(live<void>(call.argument(1))),
        error_number_(calls_.errno_slot.is_null() ? nullptr : load<int* (*)()>(calls_.errno_slot.value)()),
        first_error_number_(error_number_ == nullptr ? 0 : *error_number_) {
    is_in_run = true;
  }
  ~Run() {
    is_in_run = false;
    if (error_number_ != nullptr) *error_number_ = first_error_number_;
  }
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  // Returns ggml's status, or nothing if the program's own call is to follow.
  std::optional<int> compute() {
    calls_.synchronize(backend_);
    consult([&](Tracer& tracer) { plan(tracer); });
    if (own_ == nullptr) return std::nullopt;
    has_probes_ = has_probes_ && own_->probes->allocate();
    const int status = has_probes_ ? run_with_probes(*own_->probes) : run_in_steps();
    if (call_.may_have_suspects([](LiveCall::Visit /*visit*/) { return false; }))
      consult([](Tracer& tracer) { end_graph(tracer); });
    if (has_used_judge_) consult([&](Tracer& /*tracer*/) { own_->operation.reset(); });
    return status;
  }

 private:
  const GraphPart& part() const { return *own_->part; }

  void consult(FunctionRef<void(Tracer&)> handler) {
    call_.consult([&](Tracer& tracer) {
      owner_.copies_.expire();
      handler(tracer);
    });
  }

  // Leaves `own_` null if the graph is not for us to run.
  void plan(Tracer& tracer) {
    constexpr std::int64_t kMostStateBytes = std::int64_t{1} << 30;
    const Scope scope = tracer.scope();
    const auto op_of = [&](const LiveNode& node) -> const std::string& { return owner_.op_of(node, scope); };
    Backend& backend = owner_.backend_at(backend_, *scope.memory);
    try {
      owner_.evaluations_.enter_part({call_.argument(1)}, tracer, owner_.copies_.opener());
      backend.part.emplace(calls_, live_nodes(call_.argument(1)), op_of);
    } catch (const Error& error) {
      return tracer.skip("a graph", error.what());
    }
    const GraphPart& part = *backend.part;
    if (part.steps().empty()) return;
    may_fuse_ = kind_ != BackendKind::Blas && part.has_chain();
    std::int64_t state_bytes = 0;
    for (const GraphPart::Piece& piece : part.state()) state_bytes += piece.range.size;
    const bool can_run_again = state_bytes <= kMostStateBytes;
    if (may_fuse_ && !can_run_again)
      return skip_from(part, 0, "its graph overwrites more than 1 GiB that it reads, too much to save",
                       tracer);
    has_probes_ = kind_ != BackendKind::Blas && can_run_again && call_.needs_only_finiteness() &&
                  backend.probes && backend.probes->plan(part, op_of);
    backend.state.resize(has_probes_ || may_fuse_ ? state_bytes : 0);
    if (has_probes_) {
      const auto known = backend.are_probes_harmless.find(backend.probes->pattern());
      if (known != backend.are_probes_harmless.end()) are_probes_harmless_ = known->second;
    }
    own_ = &backend;
  }

  void skip_from(const GraphPart& part, std::size_t first, const char* reason, Tracer& tracer) {
    for (const GraphPart::Step& step : part.steps() | std::views::drop(first))
      tracer.skip(owner_.op_of(*step.node, tracer.scope()), reason);
  }

  int fail_from(std::size_t step, int status) {
    consult([&](Tracer& tracer) { skip_from(part(), step, "its backend failed to compute it", tracer); });
    return status;
  }

  enum class Direction : std::uint8_t { Save, Restore };
  void copy_state(Direction direction) {
    std::byte* bytes = own_->state.data();
    for (const auto& [owner, range] : part().state()) {
      const auto offset = static_cast<std::int64_t>(range.begin.value);
      direction == Direction::Save ? calls_.tensor_get(owner, bytes, offset, range.size)
                                   : calls_.tensor_set(owner, bytes, offset, range.size);
      bytes += range.size;
    }
  }

  int wait(int status) {
    calls_.synchronize(backend_);
    return status;
  }

  int run_as_given() {
    copy_state(Direction::Restore);
    return wait(calls_.graph_compute_async(backend_, graph_));
  }

  int run_with_probes(Probes& probes) {
    copy_state(Direction::Save);
    if (!are_probes_harmless_) probes.spoil();
    if (wait(calls_.compute(backend_, graph_, probes.nodes())) != 0) return fail_from(0, run_as_given());
    if (!probes.read()) return look_closer(probes);
    const auto nothing = [](LiveCall::Visit /*visit*/) { return true; };
    for (std::size_t count = part().steps().size(); count != 0; --count) call_.pass(nothing, nothing);
    if (are_probes_harmless_) return *are_probes_harmless_ ? 0 : run_as_given();

    std::uint64_t probed = 0;
    consult([&](Tracer& /*tracer*/) { probed = hash_of_results(); });
    const int status = run_as_given();
    consult([&](Tracer& /*tracer*/) {
      constexpr std::size_t kMostPatterns = 1 << 14;
      if (own_->are_probes_harmless.size() == kMostPatterns) own_->are_probes_harmless.clear();
      own_->are_probes_harmless[probes.pattern()] = status == 0 && probed == hash_of_results();
    });
    return status;
  }

  // Not of a whole cache, whose new rows the attention has read.
  std::uint64_t hash_of_results() const {
    constexpr std::int64_t kLargestView = 1 << 20;
    std::uint64_t hash = 0;
    for (const LiveNode* const node : part().computed()) {
      const bool is_last = node == part().computed().back();
      if (!is_last &&
          (part().is_used(*node) || (node->viewed != nullptr && calls_.nbytes(node) > kLargestView)))
        continue;
      const std::vector<std::byte> bytes = calls_.bytes_in(*node);
      hash = (hash * 31) +
             std::hash<std::string_view>()({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
    }
    return hash;
  }

  int look_closer(Probes& probes) {
    copy_state(Direction::Restore);
    const bool has_run = judge_steps(part().steps().size()) == 0;
    probes.read();
    if (const std::optional<std::size_t> step = has_run ? probes.first_mended() : std::nullopt) {
      consult([&](Tracer& tracer) {
        const LiveNode& node = *part().steps()[*step].node;
        tracer.skip(fmt::format("{} '{}'", owner_.op_of(node, tracer.scope()), node.name.data()),
                    "it has a NaN or an infinity when its graph runs whole, but not node by node; suspect a "
                    "fused kernel of the backend");
      });
    }
    return run_as_given();
  }

  // The last step is judged on what the program really gets, so a fused kernel that is wrong shows there.
  int run_in_steps() {
    const std::size_t count = part().steps().size();
    if (!may_fuse_) return judge_steps(count);
    copy_state(Direction::Save);
    const bool has_run = judge_steps(count - 1) == 0;
    if (has_run) begin_step(count - 1, true);
    const int status = run_as_given();
    if (has_run && status != 0) return fail_from(count - 1, status);
    if (has_run) end_step();
    return status;
  }

  // The first `count`.
  int judge_steps(std::size_t count) {
    has_used_judge_ = true;
    consult([&](Tracer& tracer) { owner_.follow_copies(part().nodes(), tracer); });
    const std::span<LiveNode* const> nodes = has_probes_ ? own_->probes->nodes() : part().nodes();
    for (std::size_t step = 0, begin = 0; step < count; ++step) {
      const std::size_t end = has_probes_ ? own_->probes->end_of(step) : part().steps()[step].end;
      begin_step(step, false);
      const int status = wait(calls_.compute(backend_, graph_, nodes.subspan(begin, end - begin)));
      if (status != 0) return fail_from(step, status);
      end_step();
      begin = end;
    }
    return 0;
  }

  // Before a run of the whole graph, which may never store what the step reads, its inputs are copied.
  void begin_step(std::size_t position, bool runs_whole) {
    consult([&](Tracer& tracer) {
      const GraphPart::Step& step = part().steps()[position];
      const Address fused = step.fused != nullptr ? step.fused->address() : Address{};
      std::optional<Operation>& operation = own_->operation =
          read_operation(owner_.names_, step.node->address(), fused, tracer, owner_.copies_.opener());
      if (!operation) return;
      add_location(*operation, step.node->address(), owner_.evaluations_.of(tracer.thread()), tracer.scope());
      auto input = operation->inputs.begin();
      for (const LiveNode* const source : step.node->sources) {
        if (!runs_whole || source == nullptr || input == operation->inputs.end()) continue;
        (input++)->may_be_freed = part().writes(*source);
      }
      if (runs_whole && operation->note.empty())
        operation->note = "its output is from a run of the whole graph, in which nodes may be fused";
      tracer.prepare(*operation);
    });
  }

  void end_step() {
    consult([&](Tracer& tracer) {
      if (own_->operation) tracer.check(*own_->operation);
    });
  }

  BackendShortcut& owner_;
  const BackendCalls& calls_;
  LiveCall& call_;
  BackendKind kind_;
  void* backend_;
  void* graph_;
  int* error_number_;  // The program's errno.
  int first_error_number_;
  Backend* own_ = nullptr;
  bool may_fuse_ = false;
  bool has_probes_ = false;
  bool has_used_judge_ = false;
  std::optional<bool> are_probes_harmless_;
};

void BackendShortcut::enter(LiveCall& call) {
  // Our own calls are operations too, as far as the traps go.
  if (is_in_run) return call.await();
  const BackendKind kind = backend_kind(load(load(call.argument(0))));
  // A meta backend only shares the work out among others, whose graphs come here.
  if (kind == BackendKind::Cpu || call.is_nested() ||
      (calls_.is_meta != nullptr && calls_.is_meta(live<void>(call.argument(0)))))
    return;
  const std::optional<int> status = Run(*this, call, kind).compute();
  status ? call.return_with(static_cast<std::uint32_t>(*status)) : call.await();
}

void BackendShortcut::free_backend(LiveCall& call) {
  void* const address = live<void>(call.argument(0));
  Backend* backend = nullptr;
  call.consult([&](Tracer& /*tracer*/) {
    if (const auto found = backends_.find(address); found != backends_.end()) backend = &found->second;
  });
  if (backend == nullptr) return;
  if (backend->probes) backend->probes->free();
  call.consult([&](Tracer& /*tracer*/) { backends_.erase(address); });
}

BackendShortcut::Backend& BackendShortcut::backend_at(void* address, Memory& memory) {
  const auto [found, is_new] = backends_.try_emplace(address);
  Backend& backend = found->second;
  if (!is_new && (!backend.probes || backend.probes->is_for(address))) return backend;
  const auto code_of = [&](std::string_view op) { return names_.code_of(op, memory); };
  families_ = {code_of("UNARY"), code_of("GLU")};
  const auto [sum_rows, get_rows, copy] =
      std::array{code_of("SUM_ROWS"), code_of("GET_ROWS"), code_of("CPY")};
  backend.are_probes_harmless.clear();
  if (sum_rows && get_rows && copy)
    backend.probes.emplace(calls_, address, Probes::Codes{*sum_rows, *get_rows, *copy});
  return backend;
}

// A node's layout is confirmed as its op is first met.
const std::string& BackendShortcut::op_of(const LiveNode& node, const Scope& scope) {
  const bool is_family = std::ranges::count(families_, node.op) != 0;
  std::string& op = ops_[(std::int64_t{is_family ? node.parameters[0] : 0} << 32) + node.op];
  if (op.empty()) op = names_.of(node_at(scope, node.address()));
  return op;
}

void BackendShortcut::follow_copies_to_cpu(LiveCall& call, std::uint64_t graph) {
  const std::span<LiveNode* const> nodes = live_nodes(graph);
  const auto reads_copy = [](const LiveNode* node) {
    return std::ranges::any_of(node->sources, is_copy_between_backends);
  };
  if (std::ranges::none_of(nodes, reads_copy)) return;
  call.consult([&](Tracer& tracer) { follow_copies(nodes, tracer); });
  call.consult([&](Tracer& /*tracer*/) { copies_.expire(); });
}

// The judge knows a bad value by its place. So that one is not reported again on the next backend, it is told
// of a copy that has one. The original is the latest earlier node of that name.
void BackendShortcut::follow_copies(std::span<LiveNode* const> nodes, Tracer& tracer) {
  const std::shared_ptr<const Evaluation> evaluation = evaluations_.of(tracer.thread());
  if (!evaluation || nodes.empty()) return;
  const std::span<LiveNode* const> all = live_nodes(evaluation->graph.value);
  const std::span earlier(all.begin(), std::ranges::find(all, nodes.front()));
  std::set<const LiveNode*> seen;
  for (const LiveNode* const node : nodes) {
    for (const LiveNode* const copy : node->sources) {
      if (!is_copy_between_backends(copy) || !seen.insert(copy).second) continue;
      const auto latest_first = earlier | std::views::reverse;
      const auto original = std::ranges::find_if(latest_first, [&](const LiveNode* other) {
        return other->name.data() == original_name(copy->name.data()) && other->lengths == copy->lengths;
      });
      if (original == latest_first.end()) continue;
      attempt([&] {
        Job job(nullptr, 1);
        if (count_matches(copies_.open(tracer.scope(), copy->address()).view.opened(), {}, job) != 0)
          tracer.check(copy_operation((*original)->address(), copy->address(), copies_.opener()));
      });
    }
  }
}

}  // namespace tensorloupe::ggml
