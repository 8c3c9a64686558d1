// PyTorch's operations for tensor-hunt: the tensors of one call of an operator.
//
// Only the outermost call of a thread counts. What a kernel does with its own temporaries is its business,
// and this is also what a TorchDispatchMode sees.
#include <bit>

#include "core/adapters/kit/type_name.h"
#include "core/libraries/torch/boxed_calls.h"
#include "core/libraries/torch/call.h"
#include "core/libraries/torch/library.h"

namespace tensorloupe {
namespace {

using torch::Operator;
using torch::Schema;

constexpr const char* kTensor = "at::Tensor";

std::vector<Address> impls_in_array(Memory& memory, Address first, std::int64_t length) {
  std::vector<Address> impls(torch::checked_list_length(length));
  memory.read_exactly(first, std::as_writable_bytes(std::span(impls)));
  return impls;
}

std::vector<Address> impls_in_vector(Memory& memory, Address vector) {
  const Address first = memory.read_pointer(vector);
  return impls_in_array(
      memory, first,
      static_cast<std::int64_t>(memory.read_pointer(vector + kWord).value - first.value) / kWord);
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
    const std::string& type = called_.types[position];
    const Address address{word(position)};
    if (type.starts_with("c10::ArrayRef<"))
      return impls_in_array(memory_, address, static_cast<std::int64_t>(word(position, 1)));
    if (type.starts_with("c10::IListRef<")) return list_reference(address);
    const std::optional<Address> handle = held(position, kWord, kWord);
    return handle ? std::vector{memory_.read_pointer(*handle)} : std::vector<Address>{};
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

  // A c10::IListRef is a union and, after two words, a tag: 0 for an ArrayRef, 1 for a pointer to a
  // c10::List, and 2 for one to a vector of references.
  std::vector<Address> list_reference(Address list) {
    const std::int64_t tag = memory_.read_signed(list + (2 * kWord), 4);
    const Address target = memory_.read_pointer(list);
    if (tag == 0) return impls_in_array(memory_, target, memory_.read_signed(list + kWord, kWord));
    if (tag != 2) throw Error(ErrorKind::Unsupported, "its list of tensors is boxed", "");
    std::vector<Address> impls = impls_in_vector(memory_, target);
    for (Address& reference : impls) reference = memory_.read_pointer(reference);
    return impls;
  }

  const Operator& called_;
  Tracer& tracer_;
  Memory& memory_;
};

// At its return. libstdc++ stores a tuple's members in reverse.
void add_returned(Operation& operation, const Operator& called, Tracer& tracer, bool are_arguments_known) {
  const std::vector<Schema::Item>& items = called.schema.results;
  Memory& memory = *tracer.scope().memory;
  const auto result = [&](std::size_t position) {
    Address at{tracer.result()};
    for (const Schema::Item& later : std::span(items).subspan(position + 1))
      at = at + (later.is_list ? 3 * kWord : kWord);
    if (items[position].is_list) return impls_in_vector(memory, at);
    const bool is_reference_in_tuple = items[position].is_written && items.size() > 1;
    return std::vector{memory.read_pointer(is_reference_in_tuple ? memory.read_pointer(at) : at)};
  };
  torch::add_results(operation, called, tracer.scope(), result, are_arguments_known);
}

void enter(const Operator& called, Tracer& tracer) {
  if (tracer.is_nested()) return;
  try {
    UnboxedArguments arguments(called, tracer);
    torch::check_on_return(torch::read_call(called, arguments, tracer.scope()), tracer,
                           [&called](Operation& operation, Tracer& later) {
                             if (called.signature.returns_in_memory)
                               add_returned(operation, called, later, true);
                           });
  } catch (const Error& error) {
    tracer.skip(torch::operation_of(called).op, error.what());
  }
}

void leave_late(const Operator& called, Tracer& tracer) {
  Operation operation = torch::operation_of(called);
  if (called.schema.results.empty())
    return tracer.skip(operation.op, "the CPU trapped in its first call, whose tensors were not seen");
  operation.lacks_inputs = true;
  add_returned(operation, called, tracer, false);
  tracer.check(operation);
}

// backward() starts by making a gradient of ones for the loss.
void check_loss(Tracer& tracer) {
  const Address loss =
      tracer.scope().memory->read_pointer(Address{tracer.argument(0, {.returns_in_memory = true})});
  tracer.spot_check({.op = "aten::ones_like",
                     .type_name = kTensor,
                     .note = "backward() calls this on the loss",
                     .inputs = {torch::tensor_of_impl(loss, "self")}});
}

// MKL's log, sqrt, exp and the like mask the traps, and call a function for each element that they cannot
// compute. That may be in a worker, and its stack does not unwind. So we wait until the thread that called
// the operation has its outputs.
class MklErrors {
 public:
  void add_sites(const LoadedCode& code, Coverage& coverage) {
    for (const char* const name : {"mkl_vml_kernel_sError", "mkl_vml_kernel_dError"}) {
      const auto on_error = [this](Tracer& tracer) { wait(true, tracer); };
      if (const auto entry = coverage.add(code, name, Site::Use::OnlyFast, on_error))
        reporters_.push_back(*entry);
    }
    const auto on_end = [this](Tracer& tracer) {
      wait(false, tracer);
      tracer.suspect_caller();
    };
    const char* const kernel_end = "_ZN2at18TensorIteratorBase12cast_outputsEv";
    kernel_end_ = coverage.add(code, kernel_end, Site::Use::OnRequest, on_end).value_or(kernel_end_);
  }

 private:
  void wait(bool waits, Tracer& tracer) const {
    for (const Address reporter : reporters_) tracer.set_enabled(reporter, !waits);
    tracer.set_enabled(kernel_end_, waits);
  }

  std::vector<Address> reporters_;
  Address kernel_end_;
};

class TorchFinder final : public OperationFinder {
 public:
  Coverage search(const LoadedCode& code) override {
    if (code.symbol("AOTInductorModelContainerRun"))
      return {.blind_spot =
                  "AOTInductor has compiled a model into kernels of its own, whose insides are not seen"};
    if (code.symbol("PyInit_kernel") || code.symbol("PyInit_inductor_entry_cpp")) {
      return {.blind_spot =
                  "torch.compile has fused operations into kernels of its own, whose insides are not seen. "
                  "TORCHDYNAMO_DISABLE=1 runs them one by one"};
    }
    const torch::Operators operators = torch::find_operators(code);
    Coverage coverage{operators.empty() ? "" : "PyTorch's operations"};
    operators_.insert(operators.begin(), operators.end());
    mkl_errors_.add_sites(code, coverage);
    torch::add_collectives(code, coverage.sites);
    boxed_calls_.add_sites(code, coverage);
    for (const auto& entry : operators) {
      const std::shared_ptr<const Operator>& called = entry.second;
      if (!called) continue;
      coverage.sites.push_back({code.place_of(called->symbol), Site::Use::UnlessFast,
                                [called](Tracer& tracer) { enter(*called, tracer); },
                                [called](Tracer& tracer) { leave_late(*called, tracer); }});
    }
    coverage.add_all(code, "_ZN2at4_ops9ones_like4callE", Site::Use::OnlyFast, check_loss);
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

 private:
  MklErrors mkl_errors_;
  torch::Operators operators_;  // A call that waits for its return refers to one.
  torch::BoxedCalls boxed_calls_{operators_};
};

}  // namespace

std::unique_ptr<OperationFinder> torch_operation_finder() { return std::make_unique<TorchFinder>(); }

}  // namespace tensorloupe
