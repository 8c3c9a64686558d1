// PyTorch's operations for tensor-hunt: the tensors of one call of an operator.
//
// Only the outermost call of a thread counts. What a kernel does with its own temporaries is its business,
// and this is also what a TorchDispatchMode sees.
#include <bit>

#include "core/adapters/kit/type_name.h"
#include "core/libraries/torch/boxed_calls.h"
#include "core/libraries/torch/call.h"
#include "core/libraries/torch/compiled.h"
#include "core/libraries/torch/library.h"
#include "core/libraries/torch/readers.h"
#include "core/libraries/torch/unboxed.h"

namespace tensorloupe {
namespace {

using torch::Operator;

// `each` is one of the functions of unboxed.h, but for its last two arguments.
std::vector<Address> impls_of(Memory& memory, const auto& each) {
  std::vector<Address> impls;
  const auto load = [&](std::uint64_t address) { return memory.read_unsigned({address}, kWord); };
  if (!each(load, [&](std::uint64_t impl) { return impls.push_back({impl}), true; }))
    throw Error(ErrorKind::Unsupported, "its list of tensors is boxed, or too long", "");
  return impls;
}

// At the entry of at::_ops::NAME::call.
class UnboxedArguments final : public torch::CallArguments {
 public:
  UnboxedArguments(const Operator& called, Tracer& tracer)
      : called_(called), tracer_(tracer), memory_(*tracer.scope().memory) {
    if (called.signature.parameters.size() != called.types.size())
      throw Error(ErrorKind::Unsupported, "it takes a type that we do not know", "");
  }

  std::vector<Address> tensors(std::size_t position) override {
    return impls_of(memory_, [&](const auto&... rest) {
      return torch::each_in_argument(
          torch::form_of(called_.types[position]), [&](int number) { return word(position, number); },
          rest...);
    });
  }

  bool flag(std::size_t position) override { return (word(position) & UINT8_MAX) != 0; }

  // A c10::Scalar has a tag, 0 for a double and 1 for an integer, and its value at 16.
  std::optional<double> number(std::size_t position) override {
    if (called_.types[position].find("c10::Scalar") == std::string::npos) return std::nullopt;
    const std::optional<Address> scalar = held(position, 4 * kWord, 2 * kWord);
    if (!scalar) return 0;
    const std::int64_t tag = memory_.read_signed(*scalar, 4);
    const std::int64_t value = memory_.read_signed(*scalar + (2 * kWord), kWord);
    if (tag > 1) return std::nullopt;
    return tag == 0 ? std::bit_cast<double>(value) : static_cast<double>(value);
  }

 private:
  std::uint64_t word(std::size_t position, int number = 0) {
    return tracer_.argument(position, called_.signature, number);
  }

  // What a reference, or one to an optional, refers to. The c10::optional of old had its flag first.
  std::optional<Address> held(std::size_t position, std::int64_t size, std::int64_t alignment) {
    const std::string& type = called_.types[position];
    const Address address{word(position)};
    if (type.find("optional<") == std::string::npos) return address;
    const bool has_flag_first = type.starts_with("c10::optional<");
    if (memory_.read_unsigned(address + (has_flag_first ? 0 : size), 1) == 0) return std::nullopt;
    return address + (has_flag_first ? alignment : 0);
  }

  const Operator& called_;
  Tracer& tracer_;
  Memory& memory_;
};

void add_returned(Operation& operation, const Operator& called, Tracer& tracer) {
  if (!called.signature.returns_in_memory) return;
  torch::add_results(operation, called, tracer.scope(), [&](std::size_t position) {
    return impls_of(*tracer.scope().memory, [&](const auto&... rest) {
      return torch::each_in_result(called.schema.results, position, tracer.result(), rest...);
    });
  });
}

void enter(const Operator& called, Tracer& tracer) {
  if (tracer.is_nested()) return;
  try {
    UnboxedArguments arguments(called, tracer);
    torch::check_on_return(
        torch::read_call(called, arguments, tracer.scope()), tracer,
        [&called](Operation& operation, Tracer& later) { add_returned(operation, called, later); });
  } catch (const Error& error) {
    tracer.skip(torch::operation_of(called).op, error.what());
  }
}

class TorchFinder final : public OperationFinder {
 public:
  std::vector<std::string> marks() const override {
    return {"_ZN2at4_ops",
            "_ZN5torch3jit16InterpreterState",
            "_ZN5torch3jit24invokeOperatorFromPythonE",
            "_ZN4c10d16ProcessGroupGloo",
            torch::kPythonBindingsMark,
            torch::kSetRequiresGrad,
            "AOTInductorModelContainerRun",
            "PyInit_kernel",
            "PyInit_inductor_entry_cpp"};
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
    torch::add_collectives(code, coverage.sites);
    boxed_calls_.add_sites(code, coverage);
    training_.add_sites(code, coverage);
    torch::add_readers(code, plain_tensors_, training_, coverage);
    for (const auto& entry : operators) {
      const std::shared_ptr<const Operator>& called = entry.second;
      if (!called) continue;
      const Tracer::Handler handler = [this, called](Tracer& tracer) {
        if (called->meaning == kUnscale) training_.has_scaler = true;
        enter(*called, tracer);
      };
      coverage.sites.push_back({code.place_of(called->symbol), Site::Use::Always, handler,
                                torch::shortcut_of(called, plain_tensors_, training_, handler)});
    }
    return coverage;
  }

  // As in torch::autograd::generated::LogBackward0::apply.
  std::string node_name(const std::vector<StackFrame>& callers) const override {
    constexpr std::string_view kApply = "::apply";
    for (const StackFrame& frame : callers) {
      if (!frame.function.starts_with("torch::autograd::") || !frame.function.ends_with(kApply)) continue;
      const std::string node = frame.function.substr(0, frame.function.size() - kApply.size());
      const std::vector<std::string> wrapped = template_arguments(node);
      if (template_name(node).ends_with("::CppNode")) return wrapped.front() + "Backward";
      if (wrapped.empty()) return node.substr(node.rfind(':') + 1);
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

 private:
  torch::PlainTensors plain_tensors_;
  torch::Training training_{plain_tensors_};
  torch::Operators operators_;  // A call that waits for its return refers to one.
  torch::BoxedCalls boxed_calls_{operators_, training_};
};

}  // namespace

std::unique_ptr<OperationFinder> torch_operation_finder() { return std::make_unique<TorchFinder>(); }

}  // namespace tensorloupe
