#include "core/libraries/torch/readers.h"

#include <fmt/core.h>

#include "core/libraries/torch/call.h"

namespace tensorloupe::torch {
namespace {

struct ReadingOperator {
  std::string key;  // In at::_ops.
  std::string op;
  Receiver receiver;
  std::size_t tensors = 1;  // Its first arguments.
};

// Both tolist() and numpy() start with resolve_neg, and printing calls the first.
std::vector<ReadingOperator> reading_operators() {
  std::vector<ReadingOperator> all{{"_local_scalar_dense", "item()", Receiver::Program},
                                   {"resolve_neg", "tolist(), numpy() or print()", Receiver::Program},
                                   {"multinomial", "aten::multinomial", Receiver::Program},
                                   {"argmax", "aten::argmax", Receiver::Greatest},
                                   {"argmin", "aten::argmin", Receiver::Least}};
  for (const std::string name : {"isnan", "isinf", "isposinf", "isneginf"})
    all.push_back({name, "aten::" + name, Receiver::Comparison});
  for (const std::string name : {"eq", "ne", "lt", "le", "gt", "ge"}) {
    all.push_back({name + "_Scalar", "aten::" + name, Receiver::Comparison});
    all.push_back({name + "_Tensor", "aten::" + name, Receiver::Comparison, 2});
  }
  return all;
}

// It is a reference. Each of them returns a tensor or a c10::Scalar.
std::uint64_t tensor_argument(auto& call, std::size_t position = 0) {
  return call.argument(position, {.returns_in_memory = true});
}

}  // namespace

void add_readers(const LoadedCode& code, PlainTensors& plain, Training& training, Coverage& coverage) {
  const auto symbol_of = [](std::string_view key) {
    return fmt::format("_ZN2at4_ops{}{}4callERKNS_6TensorE", key.size(), key);
  };
  for (const ReadingOperator& reader : reading_operators()) {
    const Tracer::Handler handler = [reader](Tracer& tracer) {
      if (tracer.is_nested()) return;
      Operation operation{.op = reader.op, .type_name = "at::Tensor"};
      for (std::size_t i = 0; i < reader.tensors; ++i)
        operation.inputs.push_back(
            tensor_of_impl(tracer.scope().memory->read_pointer({tensor_argument(tracer, i)}), ""));
      tracer.hand_over(operation, reader.receiver);
    };
    const auto enter = [count = reader.tensors, &plain, handler](LiveCall& call) {
      const auto inputs = [&](LiveCall::Visit visit) {
        return plain.visit(load(tensor_argument(call)), visit) &&
               (count == 1 || plain.visit(load(tensor_argument(call, 1)), visit));
      };
      if (!call.is_nested() && call.may_have_suspects(inputs)) call.consult(handler);
    };
    coverage.add_all(code, symbol_of(reader.key), Site::Use::OnlyFollowing, handler,
                     shortcut_at_entry(enter));
  }

  const Tracer::Handler handler = [&training](Tracer& tracer) {
    if (!tracer.is_nested())
      training.on_ones_like(tracer.scope().memory->read_pointer({tensor_argument(tracer)}), tracer);
  };
  coverage.add_all(code, symbol_of("ones_like"), Site::Use::Context, handler,
                   shortcut_at_entry([&plain, handler](LiveCall& call) {
                     const auto is_no_number = [](const LiveTensor& tensor) {
                       return tensor.byte_count() != tensor.dtype->byte_size || tensor.dtype->is_integer();
                     };
                     if (!call.is_nested() && !plain.visit(load(tensor_argument(call)), is_no_number))
                       call.consult(handler);
                   }));
}

}  // namespace tensorloupe::torch
