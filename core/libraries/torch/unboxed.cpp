#include "core/libraries/torch/unboxed.h"

namespace tensorloupe::torch {
namespace {

// `each` is one of the functions of unboxed.h, but for its last two arguments.
std::vector<Address> impls_of(Memory& memory, const auto& each) {
  std::vector<Address> impls;
  const auto load = [&](std::uint64_t address) { return memory.read_unsigned({address}, kWord); };
  if (!each(load, [&](std::uint64_t impl) { return impls.push_back({impl}), true; }))
    throw Error(ErrorKind::Unsupported, "its list of tensors is boxed, or too long", "");
  return impls;
}

}  // namespace

UnboxedArguments::UnboxedArguments(const Operator& called, Word word, Memory& memory)
    : called_(called), word_(std::move(word)), memory_(memory) {
  if (called.signature.parameters.size() != called.types.size())
    throw Error(ErrorKind::Unsupported, "it takes a type that we do not know", "");
}

std::vector<Address> UnboxedArguments::tensors(std::size_t position) {
  return impls_of(memory_, [&](const auto&... rest) {
    return each_in_argument(
        form_of(called_.types[position]), [&](int number) { return word(position, number); }, rest...);
  });
}

// A double is in a register that a debugger takes long to read.
std::optional<double> UnboxedArguments::number(std::size_t position) {
  if (called_.types[position].find("c10::Scalar") == std::string::npos) return std::nullopt;
  const json::Json scalar = value(position);
  if (scalar.is_null()) return 0;
  return scalar.is_number() ? std::optional(scalar.get<double>()) : std::nullopt;
}

void add_returned(Operation& operation, const Operator& called, std::uint64_t result, const Scope& scope) {
  if (!called.signature.returns_in_memory) return;
  add_results(operation, called, scope, [&](std::size_t position) {
    return impls_of(*scope.memory,
                    [&](const auto&... rest) { return each_in_result(called, position, result, rest...); });
  });
}

}  // namespace tensorloupe::torch
