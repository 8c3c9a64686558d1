#include "core/libraries/torch/unboxed.h"

#include <bit>

#include "core/libraries/torch/call.h"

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

// At the entry of at::_ops::NAME::call.
class UnboxedArguments final : public CallArguments {
 public:
  UnboxedArguments(const Operator& called, ArgumentWord word, Memory& memory)
      : called_(called), word_(word), memory_(memory) {
    if (called.signature.parameters.size() != called.types.size())
      throw Error(ErrorKind::Unsupported, "it takes a type that we do not know", "");
  }

  std::vector<Address> tensors(std::size_t position) override {
    return impls_of(memory_, [&](const auto&... rest) {
      return each_in_argument(
          form_of(called_.types[position]), [&](int number) { return word(position, number); }, rest...);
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
  std::uint64_t word(std::size_t position, int number = 0) { return word_(position, number); }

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
  ArgumentWord word_;
  Memory& memory_;
};

}  // namespace

Operation read_unboxed(const Operator& called, ArgumentWord word, const Scope& scope, bool are_plain) {
  UnboxedArguments arguments(called, word, *scope.memory);
  arguments.are_plain = are_plain;
  return read_call(called, arguments, scope);
}

void add_returned(Operation& operation, const Operator& called, std::uint64_t result, const Scope& scope) {
  if (!called.signature.returns_in_memory) return;
  add_results(operation, called, scope, [&](std::size_t position) {
    return impls_of(*scope.memory, [&](const auto&... rest) {
      return each_in_result(called.schema.results, position, result, rest...);
    });
  });
}

}  // namespace tensorloupe::torch
