#include "core/commands/return_value.h"

#include <algorithm>

#include "core/adapters/type_name.h"

namespace tensorloupe {
namespace {

constexpr std::int64_t kRegisterPair = 16;

// A small class comes back in registers unless it has a destructor or a copy constructor of its own, which
// the port does not tell. For these, that is known.
constexpr auto kInMemory =
    std::to_array<std::string_view>({"at::Tensor", "at::TensorBase", "c10::IValue", "IntrusivePtr",
                                     "std::shared_ptr", "std::unique_ptr", "std::valarray", "std::vector"});
constexpr auto kInRegisters = std::to_array<std::string_view>(
    {"std::span", "executorch::runtime::etensor::Tensor", "torch::executor::Tensor"});

Error unknown_place(const std::string& cause) {
  return {ErrorKind::Unsupported, cause, "break on a line of the caller, after the call"};
}

std::uint64_t required_register(Debugger& debugger, const std::string& name) {
  if (const auto value = debugger.read_register(name)) return *value;
  throw unknown_place("$return is known only on x86-64");
}

}  // namespace

std::optional<Address> hidden_result_address(Debugger& debugger, const Variable* first_argument) {
  const std::optional<std::uint64_t> word = debugger.read_register("rdi");
  if (!word) return std::nullopt;
  if (first_argument != nullptr) {
    const std::shared_ptr<BufferMemory>& bytes = first_argument->bytes;
    const bool is_its_value = bytes && !bytes->probe_ends({BufferMemory::kStart, 8}) &&
                              bytes->read_unsigned(BufferMemory::kStart, 8) == *word;
    if (is_its_value || first_argument->address == Address{*word}) return std::nullopt;
  }
  return Address{*word};
}

Variable return_value(Debugger& debugger, const TypePtr& type, std::optional<Address> hidden_address,
                      Machine machine) {
  const TypeKind kind = type ? type->info().kind : TypeKind::Other;
  if (kind != TypeKind::Record && kind != TypeKind::Reference && kind != TypeKind::Pointer) {
    throw Error(ErrorKind::NotATensor,
                type ? "the function returns " + type->info().declared_name
                     : "the function returns nothing, or has no debug info",
                "name one of its arguments");
  }
  const TypeInfo& info = type->info();
  const Address first{required_register(debugger, "rax")};
  if (kind == TypeKind::Reference) return {type->target(), first};

  const std::string name = template_name(info.name);
  if (kind == TypeKind::Pointer || std::ranges::count(kInRegisters, name) != 0) {
    std::vector<std::byte> bytes;
    for (const std::uint64_t word : {first.value, required_register(debugger, "rdx")}) {
      for (int shift = 0; shift < 64; shift += 8) bytes.push_back(static_cast<std::byte>(word >> shift));
    }
    return {.type = type, .bytes = std::make_shared<BufferMemory>(machine, std::move(bytes))};
  }
  // A function that returns in memory gives the address back.
  if (info.byte_size > kRegisterPair || std::ranges::count(kInMemory, name) != 0 || hidden_address == first)
    return {type, first};
  throw unknown_place(info.declared_name + " may be returned in registers, in a way that we do not know");
}

}  // namespace tensorloupe
