#include "core/libraries/ggml/backend_shortcut.h"

#include <algorithm>

namespace tensorloupe::ggml {
namespace {

// While one lives, this thread's calls of ggml are ours. The program's errno is left as it was.
class OwnCalls {
 public:
  explicit OwnCalls(const BackendCalls& calls)
      : error_number_(calls.errno_slot.is_null() ? nullptr : load<int* (*)()>(calls.errno_slot.value)()),
        first_(error_number_ == nullptr ? 0 : *error_number_) {
    are_running = true;
  }
  ~OwnCalls() {
    are_running = false;
    if (error_number_ != nullptr) *error_number_ = first_;
  }
  OwnCalls(const OwnCalls&) = delete;
  OwnCalls& operator=(const OwnCalls&) = delete;

  static inline thread_local bool are_running;

 private:
  int* error_number_;
  int first_;
};

}  // namespace

class BackendShortcuts::ForGraphs final : public Shortcut {
 public:
  ForGraphs(BackendShortcuts& owner, LiveGgml* own, Tracer::Handler handler)
      : owner_(owner), own_(own), handler_(std::move(handler)) {}

  void enter(LiveCall& call) override {
    // A backend's own module has none of the functions that we call.
    LiveGgml* const ggml = own_ != nullptr ? own_ : owner_.latest_.load();
    ggml != nullptr ? owner_.enter_graph(*ggml, call) : call.consult(handler_);
  }

  void leave(LiveCall& call, bool has_returned) override {
    if (call.state == nullptr) return;
    BackendRunner& runner = *static_cast<BackendRunner*>(call.state);
    const OwnCalls own(runner.calls());
    runner.leave(has_returned);
  }

 private:
  BackendShortcuts& owner_;
  LiveGgml* own_;
  Tracer::Handler handler_;
};

std::shared_ptr<Shortcut> BackendShortcuts::for_graphs(const LoadedCode& code, Coverage& coverage,
                                                       Tracer::Handler handler) {
  LiveGgml* own = nullptr;
  if (const std::optional<BackendCalls> calls = BackendCalls::of(code)) {
    latest_ = own = &libraries_.emplace_back(*calls, names_, evaluations_, cpu_);
    coverage.add(code, "ggml_backend_free", Site::Use::OnlyAgent, nullptr,
                 shortcut_at_entry([this](LiveCall& call) { free_backend(call); }));
  }
  return std::make_shared<ForGraphs>(*this, own, std::move(handler));
}

void BackendShortcuts::enter_graph(LiveGgml& ggml, LiveCall& call) {
  // Our own calls are operations too, as far as the traps go.
  if (OwnCalls::are_running) return call.await();
  void* const backend = live<void>(call.argument(0));
  if (backend_kind(load(load(call.argument(0)))) == BackendKind::Cpu || call.is_nested()) return;
  // A meta backend only shares the work out among others, whose graphs come here.
  if (ggml.calls.is_meta != nullptr && ggml.calls.is_meta(backend)) return;
  const OwnCalls own(ggml.calls);
  ggml.calls.synchronize(backend);
  call.consult([&](Tracer& tracer) {
    if (const auto old = runners_.find(backend); old != runners_.end() && !old->second.is_current())
      runners_.erase(old);
    BackendRunner& runner =
        runners_.try_emplace(backend, ggml, backend, *tracer.scope().memory).first->second;
    if (runner.plan(call, tracer)) call.state = &runner;
  });
  call.state != nullptr ? static_cast<BackendRunner*>(call.state)->enter() : call.await();
}

void BackendShortcuts::free_backend(LiveCall& call) {
  void* const backend = live<void>(call.argument(0));
  BackendRunner* runner = nullptr;
  call.locked([&](const Scope& /*scope*/) {
    if (const auto found = runners_.find(backend); found != runners_.end()) runner = &found->second;
  });
  if (runner == nullptr) return;
  const OwnCalls own(runner->calls());
  runner->free_device_memory();
  call.locked([&](const Scope& /*scope*/) { runners_.erase(backend); });
}

void BackendShortcuts::follow_copies_to_cpu(LiveCall& call, std::uint64_t graph) {
  LiveGgml* const ggml = latest_;
  const std::span<LiveNode* const> nodes = live_nodes(graph);
  const auto reads_copy = [](const LiveNode* node) {
    return std::ranges::any_of(node->sources, is_copy_between_backends);
  };
  if (ggml == nullptr || std::ranges::none_of(nodes, reads_copy)) return;
  const OwnCalls own(ggml->calls);
  call.consult([&](Tracer& tracer) { ggml->follow_copies(nodes, tracer); });
  call.locked([&](const Scope& /*scope*/) { ggml->copies.expire(); });
}

}  // namespace tensorloupe::ggml
