// PyTorch's operations for tensor-hunt: the tensors of one call of an operator.
//
// Only the outermost call of a thread counts. What a kernel does with its own temporaries is its business,
// and this is also what a TorchDispatchMode sees.
#include "core/libraries/torch/boxed_calls.h"
#include "core/libraries/torch/call.h"
#include "core/libraries/torch/collectives.h"
#include "core/libraries/torch/compiled.h"
#include "core/libraries/torch/library.h"
#include "core/libraries/torch/module_outputs.h"
#include "core/libraries/torch/readers.h"
#include "core/libraries/torch/shortcut.h"
#include "core/libraries/torch/unboxed.h"

namespace tensorloupe {
namespace {

using torch::Operator;

void enter(const Operator& called, Tracer& tracer) {
  if (tracer.is_nested()) return;
  try {
    torch::check_on_return(torch::read_unboxed(called, tracer, tracer.scope(), false), tracer,
                           [&called, result = tracer.result_address()](Operation& operation, Tracer& later) {
                             torch::add_returned(operation, called, result, later.scope());
                           });
  } catch (const Error& error) {
    tracer.skip(torch::operation_of(called).op, error.what());
  }
}

class TorchFinder final : public OperationFinder {
 public:
  std::vector<std::string> marks() const override {
    std::vector<std::string> all = torch::DeviceCalls::marks();
    all.insert(all.end(),
               {"_ZN2at4_ops", "_ZN5torch3jit16InterpreterState", "_ZN5torch3jit24invokeOperatorFromPythonE",
                torch::kCollectivesMark, torch::kPythonBindingsMark, torch::kSetRequiresGrad,
                "AOTInductorModelContainerRun", "PyInit_kernel", "PyInit_inductor_entry_cpp"});
    return all;
  }

  Coverage search(const LoadedCode& code) override {
    if (code.symbol("AOTInductorModelContainerRun"))
      return {.blind_spot =
                  "AOTInductor has compiled a model into kernels of its own, whose insides are not seen"};
    if (code.symbol("PyInit_kernel") || code.symbol("PyInit_inductor_entry_cpp"))
      return torch::compiled_kernel_in(code, plain_tensors_);
    const torch::Operators operators = torch::find_operators(code);
    Coverage coverage{operators.empty() ? "" : "PyTorch's operations"};
    if (operators_.empty() && !operators.empty()) torch::add_team(code, plain_tensors_, coverage);
    operators_.insert(operators.begin(), operators.end());
    devices_.add_sites(code, coverage);
    torch::add_collectives(code, plain_tensors_, devices_, coverage);
    boxed_calls_.add_sites(code, coverage);
    training_.add_sites(code, coverage);
    torch::add_readers(code, plain_tensors_, training_, devices_, coverage);
    const std::size_t others = coverage.sites.size();
    for (const auto& [key, called] : operators) {
      if (called) add_site(called, code.place_of(called->symbol), others, coverage.sites);
    }
    return coverage;
  }

  // As in torch::autograd::generated::LogBackward0::apply.
  std::string node_name(const std::vector<StackFrame>& callers) const override {
    constexpr std::string_view kApply = "::apply";
    for (const StackFrame& frame : callers) {
      if (!frame.function.ends_with(kApply)) continue;
      std::string name = torch::node_name_of(frame.function.substr(0, frame.function.size() - kApply.size()));
      if (!name.empty()) return name;
    }
    return "";
  }

  Progress progress(std::int64_t thread) const override {
    return operators_.empty() ? Progress{} : training_.progress(thread);
  }
  ModelLocation locate(const Scope& scope, std::int64_t thread) override {
    return training_.locate(scope, thread);
  }
  History history(const Scope& scope) const override { return training_.history(scope); }
  void note_output(const Scope& scope, std::int64_t thread, Address object, double largest) override {
    training_.note_output(scope, thread, object, largest);
  }
  void after_fork() override { devices_.after_fork(), references_.after_fork(); }

 private:
  // One of the first `others` may be at its function already, for a reader.
  void add_site(const std::shared_ptr<const Operator>& called, Range code, std::size_t others,
                std::vector<Site>& sites) {
    auto site = std::find_if(sites.begin(), sites.begin() + static_cast<std::int64_t>(others),
                             [&](const Site& one) { return one.code.begin == code.begin; });
    if (called->is_checked || called->overwrites) {
      const Tracer::Handler handler = [this, called](Tracer& tracer) {
        if (called->meaning == kUnscale) training_.has_scaler = true;
        enter(*called, tracer);
      };
      site = sites.insert(sites.end(),
                          {code, called->is_checked ? Site::Use::Always : Site::Use::OnlyAgent, handler,
                           torch::shortcut_of(called, plain_tensors_, training_, devices_, handler)});
    } else if (std::cmp_equal(site - sites.begin(), others)) {
      site = sites.insert(sites.end(), {code, Site::Use::OnlyVerifying});
    }
    if (called->is_verified && torch::operation_of(*called).is_verifiable)
      site->verifier = references_.for_unboxed(called);
  }

  torch::PlainTensors plain_tensors_;
  torch::Training training_{plain_tensors_,
                            [this](Range code) { return torch::module_site(code, devices_); }};
  torch::DeviceCalls devices_{plain_tensors_, training_};
  torch::References references_{devices_};
  torch::Operators operators_;  // A call that waits for its return refers to one.
  torch::BoxedCalls boxed_calls_{operators_, training_, devices_, references_};
};

}  // namespace

std::unique_ptr<OperationFinder> torch_operation_finder() { return std::make_unique<TorchFinder>(); }

}  // namespace tensorloupe
