// Where a program does things with its device that are no operators.
#include "core/libraries/torch/device_calls.h"

namespace tensorloupe::torch {
namespace {

struct GraphFunctions {
  std::string_view begin;
  std::string_view end;
  std::string_view replay;
};

// Those of the runtimes, and PyTorch's own around them, since it may have a runtime linked in.
constexpr auto kGraphFunctions = std::to_array<GraphFunctions>({
    {"cudaStreamBeginCapture", "cudaStreamEndCapture", "cudaGraphLaunch"},
    {"hipStreamBeginCapture", "hipStreamEndCapture", "hipGraphLaunch"},
    {"_ZN2at4cuda9CUDAGraph13capture_beginE", "_ZN2at4cuda9CUDAGraph11capture_endE",
     "_ZN2at4cuda9CUDAGraph6replayE"},
    {"_ZN2at3xpu8XPUGraph13capture_beginE", "_ZN2at3xpu8XPUGraph11capture_endE",
     "_ZN2at3xpu8XPUGraph6replayE"},
});

// With these, a program loads kernels that it has compiled as it runs.
constexpr auto kKernelLoaders = std::to_array<std::string_view>({"cuModuleLoad", "hipModuleLoad"});

// It hides the calls within its own.
template <class Enter, class Leave>
std::shared_ptr<Shortcut> outermost(Enter on_entry, Leave on_end) {
  struct Outermost final : Shortcut {
    Outermost(Enter first, Leave last) : before(std::move(first)), after(std::move(last)) {}
    void enter(LiveCall& call) override {
      if (call.is_nested()) return;
      before(call);
      call.await();
    }
    void leave(LiveCall& /*call*/, bool has_returned) override { after(has_returned); }
    Enter before;
    Leave after;
  };
  return std::make_shared<Outermost>(std::move(on_entry), std::move(on_end));
}

}  // namespace

std::vector<std::string> DeviceCalls::marks() {
  std::vector<std::string> all(kKernelLoaders.begin(), kKernelLoaders.end());
  for (const GraphFunctions& functions : kGraphFunctions) all.emplace_back(functions.begin);
  return all;
}

void DeviceCalls::add_sites(const LoadedCode& code, Coverage& coverage) {
  operators_.search(code);
  const auto add_unseen = [&](std::string_view name, const char* op, const char* reason, bool is_compiled) {
    const Tracer::Handler count = [=, this](Tracer& tracer) {
      if (operators_.is_complete()) count_as_unseen(op, reason)(tracer);
    };
    const auto enter = [=, this](LiveCall& call) {
      if (is_compiled) has_compiled_kernels_ = true;
      judge_batch(call);
      if (operators_.is_complete()) call.consult(count);
    };
    coverage.add_all(code, name, Site::Use::Context, count, outermost(enter, [](bool) {}));
  };
  for (const auto& [begin, end, replay] : kGraphFunctions) {
    const auto start = [this](LiveCall& call) { judge_batch(call), ++captures_; };
    coverage.add_all(code, begin, Site::Use::OnlyAgent, nullptr,
                     outermost(start, [this](bool has_returned) { captures_ -= has_returned ? 0 : 1; }));
    coverage.add_all(code, end, Site::Use::OnlyAgent, nullptr,
                     outermost([](LiveCall&) {}, [this](bool) { captures_ -= captures_ != 0 ? 1 : 0; }));
    add_unseen(replay, "a graph's replay", "its kernels run with no call of an operator; run without graphs",
               false);
  }
  for (const std::string_view loader : kKernelLoaders) {
    add_unseen(loader, "a compiled kernel",
               "Triton's and other kernels that are compiled on the spot are not seen on a device; "
               "TORCHDYNAMO_DISABLE=1 runs the operations one by one",
               true);
  }
}

// Python's modules are gone by the second, and the device's runtime soon after.
void DeviceCalls::watch_exit(LiveCall& call) {
  if (watches_exit_.load(std::memory_order_relaxed) || watches_exit_.exchange(true)) return;
  call.consult([&](Tracer& tracer) {
    for (const std::string name : {"Py_FinalizeEx", "exit"}) {
      if (name != "exit" && !training_.stacks().has_python()) continue;
      const std::optional<Address> function = tracer.scope().symbols->find_symbol(name);
      if (!function) continue;
      // Without it, what is left at the end counts as unchecked.
      attempt([&] {
        tracer.add_site({{*function, kLeastFunctionBytes},
                         Site::Use::OnlyAgent,
                         nullptr,
                         shortcut_at_entry([this](LiveCall& last) { judge_batch(last); })});
      });
    }
  });
}

}  // namespace tensorloupe::torch
