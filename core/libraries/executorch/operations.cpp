// ExecuTorch's kernels for tensor-hunt. Each is a function such as
//
//   Tensor& torch::executor::native::log_out(KernelRuntimeContext&, const Tensor& in, Tensor& out)
//
// whose outputs are the references that are not const. Several may be returned as a tuple, through a hidden
// argument. A kernel that returns only its last changes the others in place, as it does a KV cache.
#include <fmt/core.h>

#include <algorithm>

#include "core/adapters/kit/type_name.h"
#include "core/base/text.h"
#include "core/libraries/executorch/library.h"
#include "core/operations/operations.h"

namespace tensorloupe {
namespace {

constexpr std::int64_t kLongestList = 1 << 16;
constexpr const char* kTensor = "executorch::runtime::etensor::Tensor";

struct Kernel {
  std::string function;
  std::vector<std::string> types;
  std::vector<Passing> passings;  // Empty if a type is not known.
};

bool is_output(const std::string& type) { return type == std::string(kTensor) + "&"; }

std::optional<Passing> passing_of_class(const std::string& type) {
  const std::string name = template_name(type);
  if (name.ends_with("::ArrayRef") || name.ends_with("::basic_string_view")) return Passing{2, 0};
  if (name.ends_with("::ScalarType") || name.ends_with("::MemoryFormat")) return Passing{};
  return std::nullopt;
}

std::string meaning_of(std::string name) {
  for (const std::string_view prefix : {"opt_", "_"}) {
    if (name.starts_with(prefix)) name.erase(0, prefix.size());
  }
  for (const std::string_view suffix :
       {"_", "_out", "_scalar", "_Scalar", "_Tensor", "_tensor", "_Tensor", "_self"}) {
    if (name.ends_with(suffix)) name.resize(name.size() - suffix.size());
  }
  if (name.starts_with("full") || name == "scalar") return "fill";
  if (name == "to_copy" || name == "to_dim_order_copy" || name == "clone") return "copy";
  return name.ends_with("_copy") || name == "masked_fill" || name == "index_put" ||
                 name == "constant_pad_nd" || name.starts_with("update_cache")
             ? "move"
             : name;
}

OperationTensor tensor_in(Address handle) {
  return {"", [handle](const Scope& scope) { return tensor_at(scope, kTensor, handle); }};
}

Operation read_arguments(const Kernel& kernel, bool returns_in_memory, Tracer& tracer) {
  if (kernel.passings.size() != kernel.types.size())
    throw Error(ErrorKind::Unsupported, "it takes a type that we do not know", "");
  Memory& memory = *tracer.scope().memory;
  const Signature signature{returns_in_memory, kernel.passings};
  Operation operation{.op = kernel.function, .meaning = meaning_of(kernel.function), .type_name = kTensor};
  for (std::size_t i = 0; i < kernel.types.size(); ++i) {
    const std::string& type = kernel.types[i];
    const auto address = [&] { return Address{tracer.argument(i, signature)}; };
    if (is_output(type)) {
      operation.outputs.push_back(tensor_in(address()));
      const bool is_last = std::none_of(kernel.types.begin() + i + 1, kernel.types.end(), is_output);
      if (is_last ? kernel.function.ends_with('_') : !returns_in_memory)
        operation.inputs.push_back(operation.outputs.back());
    } else if (type == fmt::format("{} const&", kTensor)) {
      operation.inputs.push_back(tensor_in(address()));
    } else if (type.ends_with(fmt::format("optional<{}> const&", kTensor))) {
      if (memory.read_unsigned(address() + kWord, 1) != 0) operation.inputs.push_back(tensor_in(address()));
    } else if (type.ends_with(fmt::format("ArrayRef<{}>", kTensor))) {
      // Only the last argument can be a list of outputs.
      std::vector<OperationTensor>& tensors =
          i + 1 == kernel.types.size() ? operation.outputs : operation.inputs;
      const auto length = std::min<std::uint64_t>(tracer.argument(i, signature, 1), kLongestList);
      for (std::uint64_t item = 0; item < length; ++item)
        tensors.push_back(tensor_in(address() + (item * kWord)));
    }
  }
  // The output of the one is never written. The caches of the other get only copies of its inputs.
  if (operation.outputs.size() > 1 && kernel.function.starts_with("update_cache"))
    operation.outputs.pop_back();
  if (operation.outputs.size() > 1 && kernel.function.starts_with("sdpa_with_kv_cache"))
    operation.outputs.erase(operation.outputs.begin(), operation.outputs.end() - 1);
  // It may add them up.
  if (kernel.function.starts_with("index_put")) operation.constants.emplace();
  return operation;
}

// A function's name does not say what it returns. But where its tensors are, does.
bool returns_tuple(const Kernel& kernel, Tracer& tracer) {
  if (std::ranges::count_if(kernel.types, is_output) < 2 || kernel.passings.size() != kernel.types.size())
    return false;
  const auto tensor_count = [&](bool returns_in_memory) {
    const Signature signature{returns_in_memory, kernel.passings};
    int count = 0;
    for (std::size_t i = 0; i < kernel.types.size(); ++i) {
      if (!kernel.types[i].starts_with(kTensor)) continue;
      attempt([&] {
        tensor_at(tracer.scope(), kTensor, Address{tracer.argument(i, signature)});
        ++count;
      });
    }
    return count;
  };
  return tensor_count(true) > tensor_count(false);
}

void enter(const Kernel& kernel, Tracer& tracer) {
  if (tracer.is_nested()) return;
  try {
    Operation operation = read_arguments(kernel, returns_tuple(kernel, tracer), tracer);
    tracer.prepare(operation);
    tracer.on_return([operation = std::move(operation)](Tracer& later) { later.check(operation); });
  } catch (const Error& error) {
    tracer.skip(kernel.function, error.what());
  }
}

// Each overrides BackendInterface::execute, in a namespace of its own.
void add_delegates(const LoadedCode& code, Coverage& coverage) {
  constexpr const char* kReason = "what ExecuTorch hands to a delegate, such as XNNPACK, is not seen";
  bool has_found = false;
  for (const LoadedCode::Symbol& symbol : code.symbols_starting("_ZNK")) {
    if (symbol.name.find("23BackendExecutionContextE", symbol.name.find("7executeE")) ==
        std::string_view::npos)
      continue;
    coverage.sites.push_back({code.place_of(symbol), Site::Use::Always,
                              count_as_unseen(without_parameters(demangled(symbol.name)), kReason)});
    has_found = true;
  }
  if (!has_found && !code.symbols_starting("_ZN10executorch8backends").empty()) coverage.blind_spot = kReason;
}

// A custom kernel may be in any namespace, and usually has "_out" in its name.
std::optional<Kernel> kernel_of(std::string_view symbol) {
  if (symbol.find("20KernelRuntimeContextE") == std::string_view::npos) return std::nullopt;
  const std::string function = demangled(symbol);
  const std::string name = without_parameters(function);
  Kernel kernel{name.substr(name.rfind(':') + 1), parameter_types(function)};
  const bool is_kernel = name == "torch::executor::native::" + kernel.function ||
                         (kernel.function.find("_out") != std::string::npos && !symbol.starts_with("_ZNK"));
  if (!is_kernel || !std::ranges::all_of(kernel.function, is_word_character) || kernel.types.empty() ||
      !kernel.types.front().ends_with("KernelRuntimeContext&") || kernel.function.starts_with("empty") ||
      function.find(kTensor) == std::string::npos)
    return std::nullopt;
  kernel.passings = passings_of(kernel.types, passing_of_class);
  return kernel;
}

}  // namespace

std::unique_ptr<OperationFinder> executorch_operation_finder() {
  return stateless_finder({"_ZN5torch8executor", "_ZN10executorch"}, [](const LoadedCode& code) {
    Coverage coverage;
    for (const LoadedCode::Symbol& symbol : code.symbols_starting("_Z")) {
      std::optional<Kernel> kernel = kernel_of(symbol.name);
      if (!kernel) continue;
      coverage.sites.push_back({code.place_of(symbol), Site::Use::Always,
                                [kernel = std::move(*kernel)](Tracer& tracer) { enter(kernel, tracer); }});
      coverage.subject = "ExecuTorch's kernels";
    }
    add_delegates(code, coverage);
    return coverage;
  });
}

}  // namespace tensorloupe
