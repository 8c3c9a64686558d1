#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/abi/calling_convention.h"
#include "core/adapters/kit/type_name.h"

namespace tensorloupe {
namespace {

constexpr std::int64_t kIntegerPair = 16;
constexpr std::int64_t kFloatResults = 4;
constexpr std::int64_t kVectorSize = 16;

// Up to four floats of one type, with no gaps, take a register each. Empty for any other object.
std::vector<std::string> float_registers(const Composition& composition, std::int64_t size) {
  std::set<std::int64_t> offsets;
  for (const Composition::Number& number : composition.numbers) {
    if (!number.is_float || number.size != composition.numbers.front().size) return {};
    offsets.insert(number.offset);
  }
  const std::int64_t count = std::ssize(offsets);
  if (count == 0 || count > kFloatResults || count * composition.numbers.front().size != size) return {};
  std::vector<std::string> names{"v0", "v1", "v2", "v3"};
  names.resize(count);
  return names;
}

class Aapcs64 final : public CallingConvention {
 public:
  using CallingConvention::CallingConvention;

  // RISC-V has an x8 too, and 32-bit ARM a cpsr.
  bool applies() override { return find_register("x8") && find_register("cpsr"); }

  Cpu cpu() const override { return Cpu::Aarch64; }

  std::uint64_t integer_argument(std::size_t position) override {
    return read_register(fmt::format("x{}", position));
  }
  std::uint64_t integer_result() override { return read_register("x0"); }

  ReturnPoint return_point(Memory& /*memory*/) override {
    return {{read_register("x30")}, stack_pointer(debugger_), false};
  }

  // glibc scrambles the stack pointer in a jmp_buf. The frame pointer, its eleventh word, is in the same
  // frame.
  std::optional<Address> stack_pointer_after_jump(Memory& memory) override {
    const Address frame = memory.read_pointer(Address{integer_argument(0)} + (10 * kWord));
    return frame.value - stack_pointer(debugger_).value <= kLargestStack ? std::optional(frame)
                                                                         : std::nullopt;
  }

  // It has a register of its own, which the function need not keep.
  std::optional<Address> result_address(const std::vector<Variable>& /*arguments*/) override {
    return Address{read_register("x8")};
  }

  std::optional<Variable> result(const TypePtr& type, std::optional<Address> address,
                                 Machine machine) override {
    if (!address || machine.byte_order != std::endian::little) return std::nullopt;
    if (type->info().kind == TypeKind::Reference)
      return Variable{type->target(), Address{read_register("x0")}};
    Variable in_memory{type, address};
    const std::int64_t size = type->info().byte_size.value_or(0);
    if (is_returned_in_memory(*type) || size > kFloatResults * kVectorSize) return in_memory;

    Composition composition;
    composition.add(type, 0);
    const std::vector<std::string> floats = float_registers(composition, size);
    const bool has_integers = !std::ranges::all_of(composition.numbers, &Composition::Number::is_float);
    const auto is_long_double = [](const auto& number) { return number.is_float && number.size > kWord; };
    const bool is_known = composition.is_known && std::ranges::none_of(composition.numbers, is_long_double);
    if (size > kIntegerPair && (has_integers || (is_known && floats.empty()))) return in_memory;
    if (std::ranges::any_of(composition.copiers,
                            [&](const TypePtr& part) { return has_own_copy_or_destructor(*part); }))
      return in_memory;
    if (!is_known || !composition.copiers.empty()) return std::nullopt;
    return floats.empty() ? in_registers(type, {"x0", "x1"}, kWord, machine)
                          : in_registers(type, floats, composition.numbers.front().size, machine);
  }

 private:
  // The debug info does not tell whether what a class declares is trivial. But only what is not has code.
  bool has_own_copy_or_destructor(Type& type) {
    const std::string& name = type.info().name;
    const std::string outer = template_name(name);
    const std::string own = outer.substr(outer.rfind(':') + 1);
    return is_returned_in_memory(type) || debugger_.find_function(fmt::format("{}::~{}()", name, own)) ||
           debugger_.find_function(fmt::format("{0}::{1}({0} const&)", name, own));
  }
};

}  // namespace

std::unique_ptr<CallingConvention> aapcs64(Debugger& debugger) { return std::make_unique<Aapcs64>(debugger); }

}  // namespace tensorloupe
