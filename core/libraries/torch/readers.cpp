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

Operation reader_at(auto& call, const ReadingOperator& reader, Memory& memory) {
  std::vector<Address> impls(reader.tensors);
  for (std::size_t i = 0; i < impls.size(); ++i) impls[i] = memory.read_pointer({tensor_argument(call, i)});
  return reader_of(reader.op, impls);
}

// Returns whether it has taken the call.
bool hand_over_on_device(LiveCall& call, const ReadingOperator& reader, PlainTensors& plain,
                         DeviceCalls& devices) {
  const auto each = [&](const auto& visit) {
    return visit(load(tensor_argument(call))) &&
           (reader.tensors == 1 || visit(load(tensor_argument(call, 1))));
  };
  if (const Kinds kinds = plain.kinds_of(each); !kinds.has_device || kinds.has_unknown) return false;
  const auto read = [&](Operation& operation, const Scope& scope) -> DeviceRecord::Finish {
    operation = reader_at(call, reader, *scope.memory);
    return nullptr;
  };
  devices.hand_over(call, read, reader.receiver);
  // A backend may leave it to the CPU, and copy the operands there.
  if (reader.receiver != Receiver::Loss) call.await();
  return true;
}

}  // namespace

void add_readers(const LoadedCode& code, PlainTensors& plain, Training& training, DeviceCalls& devices,
                 Coverage& coverage) {
  const auto symbol_of = [](std::string_view key) {
    return fmt::format("_ZN2at4_ops{}{}4callERKNS_6TensorE", key.size(), key);
  };
  static const std::vector<ReadingOperator> readers = reading_operators();
  for (const ReadingOperator& reader : readers) {
    const Tracer::Handler handler = [&reader](Tracer& tracer) {
      if (!tracer.is_nested())
        tracer.hand_over(reader_at(tracer, reader, *tracer.scope().memory), reader.receiver);
    };
    const auto enter = [&, handler](LiveCall& call) {
      const auto inputs = [&](LiveCall::Visit visit) {
        return plain.visit(load(tensor_argument(call)), visit) &&
               (reader.tensors == 1 || plain.visit(load(tensor_argument(call, 1)), visit));
      };
      if (call.is_nested() || (!devices.has_batch() && !call.may_have_suspects(inputs))) return;
      if (!hand_over_on_device(call, reader, plain, devices) && call.may_have_suspects(inputs))
        call.consult(handler);
    };
    coverage.add_all(code, symbol_of(reader.key), Site::Use::OnlyFollowing, handler,
                     shortcut_at_entry(enter));
  }

  static const ReadingOperator loss{"ones_like", kBackward, Receiver::Loss};
  const Tracer::Handler handler = [&training](Tracer& tracer) {
    if (!tracer.is_nested() && training.starts_backward(tracer))
      training.on_loss(tracer.scope().memory->read_pointer({tensor_argument(tracer)}), tracer);
  };
  const auto enter = [&, handler](LiveCall& call) {
    const std::uint64_t impl = load(tensor_argument(call));
    const PlainTensors::Kind kind = plain.kind_of(impl);
    LiveTensor tensor;
    const bool is_known = kind != PlainTensors::Kind::Unknown && kind != PlainTensors::Kind::Undefined &&
                          plain.read(impl, kind, tensor);
    if (call.is_nested() ||
        (is_known && (tensor.byte_count() != tensor.dtype->byte_size || tensor.dtype->is_integer())))
      return;
    if (!is_known || !tensor.is_on_device) return call.consult(handler);
    bool is_loss = false;
    call.consult([&](Tracer& tracer) { is_loss = training.starts_backward(tracer); });
    if (is_loss) hand_over_on_device(call, loss, plain, devices);
  };
  coverage.add_all(code, symbol_of(loss.key), Site::Use::Context, handler, shortcut_at_entry(enter));
}

}  // namespace tensorloupe::torch
