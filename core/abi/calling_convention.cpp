#include "core/abi/calling_convention.h"

#include <algorithm>

#include "core/adapters/kit/type_name.h"
#include "core/adapters/library.h"

namespace tensorloupe {

Address program_counter(Debugger& debugger) { return {debugger.read_register("pc").value_or(0)}; }
Address stack_pointer(Debugger& debugger) { return {debugger.read_register("sp").value_or(0)}; }

std::unique_ptr<CallingConvention> CallingConvention::of(Debugger& debugger) {
  for (const Cpu cpu : {Cpu::X86, Cpu::Aarch64}) {
    if (auto convention = of(cpu, debugger); convention->applies()) return convention;
  }
  return nullptr;
}

std::unique_ptr<CallingConvention> CallingConvention::of(Cpu cpu, Debugger& debugger) {
  return cpu == Cpu::X86 ? system_v(debugger) : aapcs64(debugger);
}

bool ReturnPoint::is_on_stack(Memory& memory) const {
  Address held;
  return attempt([&] { held = memory.read_pointer(stack_pointer + -kWord); }) && held == address;
}

std::uint64_t CallingConvention::argument(std::size_t position, const Signature& signature, int word,
                                          Memory& memory) {
  using enum ArgumentPlace::Kind;
  const auto [kind, index, is_indirect] = place_of_argument(cpu(), position, signature, word);
  const bool is_x86 = cpu() == Cpu::X86;
  const std::uint64_t held =
      kind == Register ? integer_argument(index)
      : kind == Stack
          ? memory.read_unsigned(stack_pointer(debugger_) + (kWord * (index + (is_x86 ? 1 : 0))), kWord)
          : read_register((is_x86 ? "xmm" : "v") + std::to_string(index));
  return is_indirect ? memory.read_unsigned(Address{held} + (kWord * word), kWord) : held;
}

std::optional<std::uint64_t> CallingConvention::find_register(const std::string& name) {
  const auto found = registers_.find(name);
  return found != registers_.end() ? found->second : registers_[name] = debugger_.read_register(name);
}

std::uint64_t CallingConvention::read_register(const std::string& name) {
  if (const std::optional<std::uint64_t> value = find_register(name)) return *value;
  throw Error(ErrorKind::Unsupported, "the debugger has no register " + name, "");
}

Variable CallingConvention::in_registers(const TypePtr& type, const std::vector<std::string>& names,
                                         std::int64_t size, Machine machine) {
  std::vector<std::byte> bytes;
  for (const std::string& name : names) {
    const std::optional<std::uint64_t> word = find_register(name);
    if (!word) {
      throw Error(ErrorKind::Unsupported,
                  "the result is in the register " + name + ", which the debugger cannot read",
                  "under qemu, use GDB or a -cpu without SVE");
    }
    for (std::int64_t at = 0; at < size; ++at) bytes.push_back(static_cast<std::byte>(*word >> (8 * at)));
  }
  return {.type = type, .bytes = std::make_shared<BufferMemory>(machine, std::move(bytes))};
}

bool is_returned_in_memory(Type& type) {
  return std::ranges::count(from_libraries<&Library::returned_in_memory>(),
                            template_name(type.info().name)) != 0;
}

void Composition::add(const TypePtr& type, std::int64_t offset) {
  const TypeInfo& info = type->info();
  const std::int64_t size = info.byte_size.value_or(0);
  if (info.kind == TypeKind::Record) {
    const auto& plain = from_libraries<&Library::returned_as_members>();
    if (std::ranges::count(plain, template_name(info.name)) == 0 && !type->is_plain())
      copiers.push_back(type);
    for (const Member& member : type->members()) {
      if (member.byte_offset) add(member.type, offset + *member.byte_offset);
      is_known = is_known && member.byte_offset;
    }
  } else if (info.kind == TypeKind::Array && type->is_plain()) {
    const std::int64_t length = std::min(info.length.value_or(0), size);
    for (std::int64_t i = 0; i < length; ++i) add(type->target(), offset + (i * size / length));
  } else if (info.kind == TypeKind::Array || info.kind == TypeKind::Other) {
    is_known = false;
  } else if (info.kind == TypeKind::Complex) {
    for (const std::int64_t at : {offset, offset + (size / 2)}) numbers.push_back({at, size / 2, true});
  } else {
    numbers.push_back({offset, size, info.kind == TypeKind::Float});
  }
  is_known = is_known && size != 0;
}

Variable return_value(Debugger& debugger, const TypePtr& type, std::optional<Address> address,
                      Machine machine) {
  const TypeKind kind = type ? type->info().kind : TypeKind::Other;
  if (kind != TypeKind::Record && kind != TypeKind::Reference && kind != TypeKind::Pointer) {
    throw Error(ErrorKind::NotATensor,
                type ? "the function returns " + type->info().declared_name
                     : "the function returns nothing, or has no debug info",
                "name one of its arguments");
  }
  const std::unique_ptr<CallingConvention> convention = CallingConvention::of(debugger);
  if (const auto result = convention ? convention->result(type, address, machine) : std::nullopt)
    return *result;
  throw Error(ErrorKind::Unsupported,
              convention
                  ? type->info().declared_name + " may be returned in registers, in a way that we do not know"
                  : "$return is known only on x86-64 and aarch64",
              "break on a line of the caller, after the call");
}

}  // namespace tensorloupe
