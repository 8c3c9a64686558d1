#include <algorithm>
#include <array>
#include <bit>

#include "core/abi/calling_convention.h"

namespace tensorloupe {
namespace {

constexpr auto kArgumentRegisters = std::to_array({"rdi", "rsi", "rdx", "rcx", "r8", "r9"});
constexpr std::int64_t kRegisterPair = 16;

// The register of each eight bytes. Empty unless that is certain.
std::vector<std::string> registers_of(const TypePtr& type) {
  const std::int64_t size = type->info().byte_size.value_or(0);
  if (size > kRegisterPair) return {};
  Composition composition;
  composition.add(type, 0);
  if (!composition.is_known || !composition.copiers.empty()) return {};

  // What each byte is a part of.
  enum class Use : std::uint8_t { Nothing, Float, Integer };
  std::array<Use, kRegisterPair> uses{};
  for (const auto& [offset, bytes, is_float] : composition.numbers) {
    if (bytes == 0 || bytes > kWord || offset < 0 || offset % bytes != 0 || offset + bytes > size) return {};
    for (Use& use : std::span(uses).subspan(offset, bytes))
      use = std::max(use, is_float ? Use::Float : Use::Integer);
  }
  std::vector<std::string> names;
  int integers = 0;
  int floats = 0;
  for (std::int64_t start = 0; start < size; start += kWord) {
    const auto [least, most] =
        std::ranges::minmax(std::span(uses).subspan(start, std::min(kWord, size - start)));
    if (most == Use::Integer) {
      names.emplace_back(integers++ == 0 ? "rax" : "rdx");
    } else if (least == Use::Float) {
      names.emplace_back(floats++ == 0 ? "xmm0" : "xmm1");
    } else {
      return {};  // What looks like padding may be a bit-field.
    }
  }
  return names;
}

// With AVX, a struct of one wide SIMD vector comes back in a register.
bool is_one_vector(Type& type) {
  if (type.info().kind == TypeKind::Array)
    return !type.is_plain() || (type.info().length == 1 && is_one_vector(*type.target()));
  return std::ranges::any_of(type.members(), [&](const Member& member) {
    return member.type->info().byte_size == type.info().byte_size && is_one_vector(*member.type);
  });
}

class SystemV final : public CallingConvention {
 public:
  using CallingConvention::CallingConvention;

  bool applies() override { return find_register("rax").has_value(); }
  Cpu cpu() const override { return Cpu::X86; }
  std::uint64_t integer_argument(std::size_t position) override {
    return read_register(kArgumentRegisters.at(position));
  }
  std::uint64_t integer_result() override { return read_register("rax"); }

  ReturnPoint return_point(Memory& memory) override;
  std::optional<Address> result_address(const std::vector<Variable>& arguments) override;
  std::optional<Variable> result(const TypePtr& type, std::optional<Address> address,
                                 Machine machine) override;
  std::optional<Address> stack_pointer_after_jump(Memory& memory) override;
};

ReturnPoint SystemV::return_point(Memory& memory) {
  const Address slot = stack_pointer(debugger_);
  return ReturnPoint::pushed_at(slot, memory.read_pointer(slot));
}

// It takes the first register, so there is none if that holds one of the arguments.
std::optional<Address> SystemV::result_address(const std::vector<Variable>& arguments) {
  const Address first{integer_argument(0)};
  for (const Variable& argument : arguments) {
    if (argument.address == first) return std::nullopt;
    for (const Address at : {BufferMemory::kStart, BufferMemory::kStart + kWord}) {
      if (argument.bytes && !argument.bytes->probe_ends({at, kWord}) &&
          argument.bytes->read_unsigned(at, kWord) == first.value)
        return std::nullopt;
    }
  }
  return first;
}

// A function that returns in memory gives the address back.
std::optional<Variable> SystemV::result(const TypePtr& type, std::optional<Address> address,
                                        Machine machine) {
  const Address first{integer_result()};
  if (type->info().kind == TypeKind::Reference) return Variable{type->target(), first};
  if (is_returned_in_memory(*type)) return Variable{type, first};
  if (const std::vector<std::string> names = registers_of(type); !names.empty())
    return in_registers(type, names, kWord, machine);
  if (address == first || (type->info().byte_size > kRegisterPair && !is_one_vector(*type)))
    return Variable{type, first};
  return std::nullopt;
}

// It is the seventh word of a jmp_buf. glibc scrambles it with a secret of the thread's, and musl does not.
std::optional<Address> SystemV::stack_pointer_after_jump(Memory& memory) {
  constexpr std::int64_t kSecretOffset = 0x30;
  constexpr int kRotation = 17;
  const std::uint64_t now = stack_pointer(debugger_).value;
  std::uint64_t stored = memory.read_unsigned(Address{integer_argument(0)} + (6 * kWord), kWord);
  if (const auto thread = find_register("fs_base"); thread && stored - now > kLargestStack)
    stored = std::rotr(stored, kRotation) ^ memory.read_unsigned(Address{*thread} + kSecretOffset, kWord);
  return stored - now <= kLargestStack ? std::optional(Address{stored}) : std::nullopt;
}

}  // namespace

std::unique_ptr<CallingConvention> system_v(Debugger& debugger) {
  return std::make_unique<SystemV>(debugger);
}

}  // namespace tensorloupe
