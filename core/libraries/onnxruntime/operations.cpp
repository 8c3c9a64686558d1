// ONNX Runtime's nodes for tensor-hunt. The executor destroys a KernelScope after each kernel, while its
// inputs and outputs are still held. Only a build that keeps its symbol table shows where. In bytes:
//
//   OpKernelContext  8 the frame; 16 the kernel; ints at 40, 44 and 48: where its inputs, implicit inputs
//                    and outputs start among the frame's indices
//   OpKernel         8 its info, whose second word points to the Node
//   Node             8 its name; 40 its op; vectors of NodeArg pointers: 184 its inputs, 232 its outputs
//   frame            8 points to an inlined vector of int indices into the one at 16, of OrtValues

#include <algorithm>

#include "core/adapters/kit/fields.h"
#include "core/adapters/kit/rtti.h"
#include "core/libraries/onnxruntime/library.h"
#include "core/operations/operations.h"

namespace tensorloupe {
namespace {

constexpr std::int64_t kValueBytes = 24;
constexpr const char* kValue = "OrtValue";

Error unknown_layout() {
  return {ErrorKind::Unsupported, "this ONNX Runtime has a layout that we do not know", ""};
}

// An absl::InlinedVector has twice its length, plus 1 if a pointer follows and not the items.
Address item_of(Memory& memory, Address vector, std::int64_t index, std::int64_t item_bytes) {
  const std::int64_t head = memory.read_signed(vector, kWord);
  if (index < 0 || index >= head / 2) throw unknown_layout();
  return (head % 2 == 1 ? memory.read_pointer(vector + kWord) : vector + kWord) + (index * item_bytes);
}

std::string string_at(Memory& memory, Address address) {
  return own_name_in(memory, std_string_at(memory, address));
}

// A NodeArg starts with a ValueInfoProto, whose first string is the name. Its place depends on protobuf's
// release.
std::optional<std::string> name_of_argument(Memory& memory, Address argument) {
  std::optional<std::string> name;
  for (std::int64_t word = 4; word <= 7 && !name; ++word) {
    attempt([&] {
      const Address text{memory.read_pointer(argument + (word * kWord)).value & ~std::uint64_t{3}};
      if (std::string found = string_at(memory, text); !found.empty()) name = std::move(found);
    });
  }
  return name;
}

Address context_in(Memory& memory, Address kernel_scope) {
  for (std::int64_t word = 0; word < 12; ++word) {
    const Address context = memory.read_pointer(kernel_scope + (word * kWord));
    if (mangled_class_name(memory, context) == "N11onnxruntime23OpKernelContextInternalE") return context;
  }
  throw unknown_layout();
}

std::int64_t length_of(Memory& memory, Address vector) {
  return static_cast<std::int64_t>(memory.read_pointer(vector + kWord).value -
                                   memory.read_pointer(vector).value) /
         kWord;
}

std::vector<OperationTensor> tensors_of(Memory& memory, Address frame, std::int64_t start,
                                        Address arguments) {
  std::vector<OperationTensor> tensors;
  for (std::int64_t i = 0; i < length_of(memory, arguments); ++i) {
    const std::int64_t index =
        memory.read_signed(item_of(memory, memory.read_pointer(frame + kWord), start + i, 4), 4);
    if (index < 0) continue;
    const Address value = item_of(memory, frame + (2 * kWord), index, kValueBytes);
    const Address argument = memory.read_pointer(memory.read_pointer(arguments) + (i * kWord));
    tensors.push_back({"", [value, argument](const Scope& scope) {
                         Tensor tensor = tensor_at(scope, kValue, value);
                         tensor.annotations.name = name_of_argument(*scope.memory, argument);
                         return tensor;
                       }});
    tensors.back().is_parameter = [argument](const Scope& scope) {
      const std::string name = name_of_argument(*scope.memory, argument).value_or("");
      return name.ends_with(".weight") || name.ends_with(".bias");
    };
  }
  return tensors;
}

Operation read_operation(const Scope& scope, Address kernel_scope) {
  Memory& memory = *scope.memory;
  const Address context = context_in(memory, kernel_scope);
  const Address frame = memory.read_pointer(context + kWord);
  const Address node =
      memory.read_pointer(memory.read_pointer(memory.read_pointer(context + (2 * kWord)) + kWord) + kWord);
  const Shape starts = read_shape(memory, context + 40, 3, 4);
  if (mangled_class_name(memory, frame) != "N11onnxruntime14ExecutionFrameE" ||
      starts[1] - starts[0] != length_of(memory, node + 184))
    throw unknown_layout();
  Operation operation{
      .op = string_at(memory, node + 40), .name = string_at(memory, node + kWord), .type_name = kValue};
  operation.meaning = operation.op == "Cast" || operation.op == "Identity" ? "copy"
                      : operation.op == "ConstantOfShape"                  ? "fill"
                                                                           : operation.op;
  operation.inputs = tensors_of(memory, frame, starts[0], node + 184);
  operation.outputs = tensors_of(memory, frame, starts[2], node + 232);
  return operation;
}

void leave_kernel(Tracer& tracer) {
  const Scope scope = tracer.scope();
  Operation operation;
  try {
    operation = read_operation(scope, Address{tracer.argument(0)});
  } catch (const Error& error) {
    return tracer.skip("a node", error.what());
  }
  // These share their input's memory, and write nothing.
  constexpr auto kViews = std::to_array<std::string_view>({"Reshape", "Squeeze", "Unsqueeze", "Flatten"});
  if (std::ranges::count(kViews, operation.op) != 0) return;
  for (OperationTensor& input : operation.inputs) {
    for (const OperationTensor& output : operation.outputs) {
      attempt([&] {
        const Range range = input.open(scope).view.extent();
        if (range.overlaps(output.open(scope).view.extent())) input.lose(range);
      });
    }
  }
  tracer.check(operation);
}

}  // namespace

std::unique_ptr<OperationFinder> onnxruntime_operation_finder() {
  constexpr const char* kKernelEnd = "_ZN11onnxruntime11KernelScopeD2Ev";
  const std::vector<std::string> marks{kKernelEnd, "OrtGetApiBase", "PyInit_onnxruntime_pybind11_state"};
  return stateless_finder(marks, [](const LoadedCode& code) -> Coverage {
    Coverage coverage{"ONNX Runtime's nodes"};
    // It only tells the traps that a kernel runs.
    coverage.add_all(code, "_ZN11onnxruntime13ExecuteKernelE", Site::Use::OnlyFast,
                     [](Tracer& tracer) { tracer.on_return([](Tracer& /*later*/) {}); });
    if (coverage.add(code, kKernelEnd, Site::Use::Always, leave_kernel)) return coverage;
    if (!code.symbol("OrtGetApiBase") && !code.symbol("PyInit_onnxruntime_pybind11_state")) return {};
    return {.blind_spot =
                "this ONNX Runtime has no symbol for its executor, so its nodes are not seen. "
                "conda-forge's onnxruntime-cpp has"};
  });
}

}  // namespace tensorloupe
