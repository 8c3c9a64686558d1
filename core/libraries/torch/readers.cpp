#include "core/libraries/torch/readers.h"

#include <fmt/core.h>

#include "core/libraries/torch/call.h"

namespace tensorloupe::torch {
namespace {

struct ReadingOperator {
  std::string_view key;  // In at::_ops.
  const char* op;
  Receiver receiver;
};

// Both tolist() and numpy() start with resolve_neg, and printing calls the first.
constexpr auto kReadingOperators = std::to_array<ReadingOperator>({
    {"_local_scalar_dense", "item()", Receiver::Program},
    {"resolve_neg", "tolist(), numpy() or print()", Receiver::Program},
    {"multinomial", "aten::multinomial", Receiver::Program},
    {"argmax", "aten::argmax", Receiver::Greatest},
    {"argmin", "aten::argmin", Receiver::Least},
});

// The first argument, which is a reference. Each of them returns a tensor or a c10::Scalar.
std::uint64_t first_tensor(auto& call) { return call.argument(0, {.returns_in_memory = true}); }

}  // namespace

void add_readers(const LoadedCode& code, PlainTensors& plain, Training& training, Coverage& coverage) {
  const auto symbol_of = [](std::string_view key) {
    return fmt::format("_ZN2at4_ops{}{}4callERKNS_6TensorE", key.size(), key);
  };
  for (const ReadingOperator& reader : kReadingOperators) {
    const Tracer::Handler handler = [&reader](Tracer& tracer) {
      if (tracer.is_nested()) return;
      const Address impl = tracer.scope().memory->read_pointer({first_tensor(tracer)});
      tracer.hand_over({.op = reader.op, .type_name = "at::Tensor", .inputs = {tensor_of_impl(impl, "")}},
                       reader.receiver);
    };
    coverage.add_all(code, symbol_of(reader.key), Site::Use::OnlyFollowing, handler,
                     shortcut_at_entry([&reader, &plain, handler](LiveCall& call) {
                       const auto input = [&](LiveCall::Visit visit) {
                         return plain.visit(load(first_tensor(call)), visit);
                       };
                       if (!call.is_nested() && call.may_have_suspects(input)) call.consult(handler);
                     }));
  }

  const Tracer::Handler handler = [&training](Tracer& tracer) {
    if (!tracer.is_nested())
      training.on_ones_like(tracer.scope().memory->read_pointer({first_tensor(tracer)}), tracer);
  };
  coverage.add_all(code, symbol_of("ones_like"), Site::Use::Context, handler,
                   shortcut_at_entry([&plain, handler](LiveCall& call) {
                     const auto is_no_number = [](const LiveTensor& tensor) {
                       return tensor.byte_count() != tensor.dtype->byte_size || tensor.dtype->is_integer();
                     };
                     if (!call.is_nested() && !plain.visit(load(first_tensor(call)), is_no_number))
                       call.consult(handler);
                   }));
}

}  // namespace tensorloupe::torch
