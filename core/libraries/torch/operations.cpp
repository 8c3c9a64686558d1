// PyTorch's operations for tensor-hunt: the tensors of one call of an operator.
//
// Only the outermost call of a thread counts. What a kernel does with its own temporaries is its business,
// and this is also what a TorchDispatchMode sees.
#include <fmt/core.h>

#include "core/adapters/kit/rtti.h"
#include "core/adapters/kit/type_name.h"
#include "core/libraries/torch/collectives.h"
#include "core/libraries/torch/library.h"
#include "core/libraries/torch/operators.h"

namespace tensorloupe {
namespace {

using torch::Operator;
using torch::Schema;

constexpr std::int64_t kWord = 8;
constexpr std::int64_t kLongestList = 1 << 16;
constexpr const char* kTensor = "at::Tensor";

OperationTensor tensor_in(Address handle, std::string label,
                          std::optional<std::int64_t> member = std::nullopt) {
  return {std::move(label), [handle](const Scope& scope) { return tensor_at(scope, kTensor, handle); },
          member};
}

void add_list(std::vector<OperationTensor>& tensors, const Operator& called, const std::string& name,
              Address first, std::int64_t length, std::int64_t stride = kWord) {
  if (length < 0 || length > kLongestList)
    throw Error(ErrorKind::Limit, fmt::format("a list has over {} tensors", kLongestList), "");
  const bool is_side_by_side =
      called.schema.name.starts_with("_foreach_") || called.schema.name.starts_with("_fused_");
  for (std::int64_t i = 0; i < length; ++i) {
    tensors.push_back(tensor_in(first + (i * stride), name.empty() ? "" : fmt::format("{}[{}]", name, i),
                                is_side_by_side ? std::optional(i) : std::nullopt));
  }
}

// A c10::IListRef is a union and, after two words, a tag: 0 for an ArrayRef, 1 for a pointer to a c10::List,
// and 2 for one to a vector of references.
void add_list_reference(std::vector<OperationTensor>& tensors, const Operator& called,
                        const std::string& name, Address list, Memory& memory) {
  const std::int64_t tag = memory.read_signed(list + (2 * kWord), 4);
  const Address target = memory.read_pointer(list);
  if (tag == 0) return add_list(tensors, called, name, target, memory.read_signed(list + kWord, kWord));
  if (tag != 2) throw Error(ErrorKind::Unsupported, "its list of tensors is boxed", "");
  const Address first = memory.read_pointer(target);
  const std::uint64_t length = (memory.read_pointer(target + kWord).value - first.value) / kWord;
  for (std::int64_t i = 0; i < std::min<std::int64_t>(length, kLongestList); ++i)
    tensors.push_back(tensor_in(memory.read_pointer(first + (i * kWord)), fmt::format("{}[{}]", name, i)));
}

std::vector<OperationTensor> read_argument(const Operator& called, std::size_t position, Tracer& tracer) {
  const std::string& name = called.schema.arguments[position].name;
  const std::string& type = called.types[position];
  const ArgumentPlace& place = called.places[position];
  // A list of optional tensors holds indices.
  if (type.starts_with("c10::List<")) return {};
  Memory& memory = *tracer.scope().memory;
  const Address address{place.read(tracer)};
  std::vector<OperationTensor> tensors;
  if (type.starts_with("c10::ArrayRef<")) {
    add_list(tensors, called, name, address, static_cast<std::int64_t>(place.read(tracer, 1)));
  } else if (type.starts_with("c10::IListRef<")) {
    add_list_reference(tensors, called, name, address, memory);
  } else if (type.starts_with(kTensor)) {
    tensors.push_back(tensor_in(address, name));
  } else {
    const bool has_flag_first = type.starts_with("c10::optional<");
    if (memory.read_unsigned(address + (has_flag_first ? 0 : kWord), 1) != 0)
      tensors.push_back(tensor_in(address + (has_flag_first ? kWord : 0), name));
  }
  return tensors;
}

Operation operation_of(const Operator& called) {
  return {.op = "aten::" + called.schema.name, .meaning = called.meaning, .type_name = kTensor};
}

// These set every element of `self`, whatever it held.
bool ignores_self(const Operator& called) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"copy", "fill", "normal", "exponential", "cauchy", "log_normal", "geometric"});
  return called.schema.name.ends_with('_') && std::ranges::count(kNames, called.meaning) != 0;
}

Operation read_arguments(const Operator& called, Tracer& tracer) {
  if (called.places.size() != called.types.size())
    throw Error(ErrorKind::Unsupported, "it takes a type that we do not know", "");
  Operation operation = operation_of(called);
  // The argument of full_like only gives a shape.
  const bool has_inputs = called.meaning != "fill";
  for (std::size_t i = 0; i < called.types.size(); ++i) {
    const Schema::Item& item = called.schema.arguments[i];
    if (!item.is_tensor) continue;
    const std::vector<OperationTensor> tensors = read_argument(called, i, tracer);
    if (item.is_written) operation.outputs.insert(operation.outputs.end(), tensors.begin(), tensors.end());
    if (has_inputs && !(item.is_written && (item.is_keyword || ignores_self(called))))
      operation.inputs.insert(operation.inputs.end(), tensors.begin(), tensors.end());
  }
  return operation;
}

// The results that are new tensors come before the arguments that were written. With `are_arguments_known`
// those are not looked for here. libstdc++ stores a tuple's members in reverse.
void add_results(Operation& operation, const Operator& called, Address result, Memory& memory,
                 bool are_arguments_known) {
  const auto size_of = [](const Schema::Item& item) { return item.is_list ? 3 * kWord : kWord; };
  const std::vector<Schema::Item>& items = called.schema.results;
  Address at = result;
  for (const Schema::Item& item : items) at = at + size_of(item);
  std::vector<OperationTensor> results;
  for (const Schema::Item& item : items) {
    at = at + -size_of(item);
    if (!item.is_tensor || (item.is_written && are_arguments_known)) continue;
    if (item.is_list) {
      const Address first = memory.read_pointer(at);
      add_list(results, called, item.name, first,
               static_cast<std::int64_t>(memory.read_pointer(at + kWord).value - first.value) / kWord);
    } else {
      results.push_back(
          tensor_in(item.is_written && items.size() > 1 ? memory.read_pointer(at) : at, item.name));
    }
  }
  // The others are scratch space for the backward pass, in which -inf is normal.
  if (called.meaning == "ctc_loss" || called.meaning.starts_with("scaled_dot_product"))
    results.resize(std::min<std::size_t>(results.size(), 1));
  operation.outputs.insert(operation.outputs.begin(), results.begin(), results.end());
}

void enter(const Operator& called, Tracer& tracer) {
  if (tracer.is_nested()) return;
  try {
    Operation operation = read_arguments(called, tracer);
    tracer.prepare(operation);
    tracer.on_return([&called, operation = std::move(operation)](Tracer& later) mutable {
      if (called.has_result_address)
        add_results(operation, called, Address{later.read_register("rax")}, *later.scope().memory, true);
      later.check(operation);
    });
  } catch (const Error& error) {
    tracer.skip(operation_of(called).op, error.what());
  }
}

void leave_late(const Operator& called, Tracer& tracer) {
  Operation operation = operation_of(called);
  if (called.schema.results.empty())
    return tracer.skip(operation.op, "the CPU trapped in its first call, whose tensors were not seen");
  operation.lacks_inputs = true;
  add_results(operation, called, Address{tracer.read_register("rax")}, *tracer.scope().memory, false);
  tracer.check(operation);
}

// backward() starts by making a gradient of ones for the loss.
void check_loss(Tracer& tracer) {
  tracer.spot_check({.op = "aten::ones_like",
                     .type_name = kTensor,
                     .note = "backward() calls this on the loss",
                     .inputs = {tensor_in(Address{tracer.read_register("rsi")}, "self")}});
}

// MKL's log, sqrt, exp and the like mask the traps, and call a function for each element that they cannot
// compute. That may be in a worker, and its stack does not unwind. So we wait until the thread that called
// the operation has its outputs.
class MklErrors {
 public:
  void add_sites(const LoadedCode& code, std::vector<Site>& sites) {
    for (const char* const name : {"mkl_vml_kernel_sError", "mkl_vml_kernel_dError"}) {
      const std::optional<LoadedCode::Symbol> symbol = code.symbol(name);
      if (!symbol) continue;
      sites.push_back(
          {code.place_of(*symbol), Site::Use::OnlyFast, [this](Tracer& tracer) { wait(true, tracer); }});
      reporters_.push_back(sites.back().code.begin);
    }
    if (const auto symbol = code.symbol("_ZN2at18TensorIteratorBase12cast_outputsEv")) {
      sites.push_back({code.place_of(*symbol), Site::Use::OnRequest, [this](Tracer& tracer) {
                         wait(false, tracer);
                         tracer.suspect_caller();
                       }});
      kernel_end_ = sites.back().code.begin;
    }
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
    if (code.symbol("PyInit_kernel")) {
      return {.blind_spot =
                  "torch.compile has fused operations into kernels of its own, whose insides are not seen. "
                  "TORCHDYNAMO_DISABLE=1 runs them one by one"};
    }
    std::vector<Operator> operators = torch::find_operators(code);
    Coverage coverage{operators.empty() ? "" : "PyTorch's operations"};
    mkl_errors_.add_sites(code, coverage.sites);
    torch::add_collectives(code, coverage.sites);
    for (Operator& found : operators) {
      const auto called = std::make_shared<const Operator>(std::move(found));
      operators_.push_back(called);
      coverage.sites.push_back({code.place_of(called->symbol), Site::Use::UnlessFast,
                                [called](Tracer& tracer) { enter(*called, tracer); },
                                [called](Tracer& tracer) { leave_late(*called, tracer); }});
    }
    for (const LoadedCode::Symbol& symbol : code.symbols_starting("_ZN2at4_ops9ones_like4callE"))
      coverage.sites.push_back({code.place_of(symbol), Site::Use::OnlyFast, check_loss});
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
  std::vector<std::shared_ptr<const Operator>> operators_;  // A call that waits for its return refers to one.
};

}  // namespace

std::unique_ptr<OperationFinder> torch_operation_finder() { return std::make_unique<TorchFinder>(); }

}  // namespace tensorloupe
