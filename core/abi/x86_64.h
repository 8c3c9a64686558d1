#pragma once

#include "core/abi/calling_convention.h"
#include "core/abi/signature.h"

namespace tensorloupe {

// Where a call goes on when it returns.
struct ReturnPoint {
  Address address;
  Address stack_pointer;  // As it is after the return.
  bool is_pushed = true;  // Until then, `address` is the word right under that.

  // The one that a call instruction has pushed there.
  static ReturnPoint pushed_at(Address slot, Address address) { return {address, slot + kWord}; }

  // Whether that word holds it now.
  bool is_on_stack(Memory& memory) const;
};

// Where one word of an argument is: in one of the six registers or of the eight for floats, or on the stack
// above the return address.
struct ArgumentPlace {
  enum class Kind : std::uint8_t { Register, FloatRegister, Stack };
  Kind kind;
  int index;
};
ArgumentPlace place_of_argument(std::size_t position, const Signature& signature, int word);

// The System V ABI for x86-64. A hunt needs more of a convention than $return does, and only this one has it.
class SystemV final : public CallingConvention {
 public:
  using CallingConvention::CallingConvention;

  bool applies() override;
  std::uint64_t integer_argument(std::size_t position) override;
  std::optional<Address> result_address(const std::vector<Variable>& arguments) override;
  std::optional<Variable> result(const TypePtr& type, std::optional<Address> address,
                                 Machine machine) override;

  // At a function's entry.
  std::uint64_t argument(std::size_t position, const Signature& signature, int word, Memory& memory);
  ReturnPoint return_point(Memory& memory);

  // Right after its return: an integer, a pointer, or the address of a result in memory.
  std::uint64_t integer_result();

  // At the entry of longjmp. Absent if that is not on this stack.
  std::optional<Address> stack_pointer_after_jump(Memory& memory);
};

}  // namespace tensorloupe
