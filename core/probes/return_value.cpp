#include "core/probes/return_value.h"

#include <algorithm>

#include "core/adapters/kit/type_name.h"
#include "core/adapters/library.h"
#include "core/probes/return_on_aarch64.h"

namespace tensorloupe {
namespace {

constexpr std::int64_t kRegisterPair = 16;

// What each byte of a small object is a part of.
enum class Use : std::uint8_t { Nothing, Float, Integer };
using Uses = std::array<Use, kRegisterPair>;

// False if the type may be passed in another way than as its scalars are.
bool note_uses(Type& type, std::int64_t offset, Uses& uses) {
  const TypeInfo& info = type.info();
  const std::int64_t size = info.byte_size.value_or(kRegisterPair + 1);
  if (offset < 0 || offset + size > kRegisterPair) return false;
  if (info.kind == TypeKind::Record) {
    return (std::ranges::count(from_libraries<&Library::returned_as_members>(), template_name(info.name)) !=
                0 ||
            type.is_plain()) &&
           std::ranges::all_of(type.members(), [&](const Member& member) {
             return member.byte_offset && note_uses(*member.type, offset + *member.byte_offset, uses);
           });
  }
  if (info.kind == TypeKind::Array) {
    const std::int64_t length = info.length.value_or(0);
    for (std::int64_t i = 0; i < length; ++i) {
      if (!note_uses(*type.target(), offset + (i * size / length), uses)) return false;
    }
    return type.is_plain();
  }
  const std::int64_t alignment = info.kind == TypeKind::Complex ? size / 2 : size;
  if (info.kind == TypeKind::Other || alignment == 0 || alignment > kWord || offset % alignment != 0)
    return false;
  const Use use = info.kind == TypeKind::Float || info.kind == TypeKind::Complex ? Use::Float : Use::Integer;
  for (std::int64_t at = offset; at < offset + size; ++at) uses.at(at) = std::max(uses.at(at), use);
  return true;
}

// The register of each eight bytes. Empty unless that is certain.
std::vector<std::string> registers_of(Type& type) {
  Uses uses{};
  if (!note_uses(type, 0, uses)) return {};
  const std::int64_t size = type.info().byte_size.value_or(0);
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

Error unknown_place(const std::string& cause) {
  return {ErrorKind::Unsupported, cause, "break on a line of the caller, after the call"};
}

std::uint64_t required_register(Debugger& debugger, const std::string& name) {
  if (const auto value = debugger.read_register(name)) return *value;
  throw unknown_place("$return is known only on x86-64 and aarch64");
}

}  // namespace

std::optional<Address> hidden_result_address(Debugger& debugger, const std::vector<Variable>& arguments) {
  const std::optional<std::uint64_t> word = debugger.read_register("rdi");
  if (!word && is_aarch64(debugger)) return Address{required_register(debugger, "x8")};
  if (!word) return std::nullopt;
  for (const Variable& argument : arguments) {
    if (argument.address == Address{*word}) return std::nullopt;
    for (const Address at : {BufferMemory::kStart, BufferMemory::kStart + kWord}) {
      if (argument.bytes && !argument.bytes->probe_ends({at, kWord}) &&
          argument.bytes->read_unsigned(at, kWord) == *word)
        return std::nullopt;
    }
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
  const Error uncertain =
      unknown_place(info.declared_name + " may be returned in registers, in a way that we do not know");
  if (!debugger.read_register("rax") && is_aarch64(debugger)) {
    if (const auto result = result_on_aarch64(debugger, type, hidden_address, machine)) return *result;
    throw Error(uncertain);
  }
  const Address first{required_register(debugger, "rax")};
  if (kind == TypeKind::Reference) return {type->target(), first};

  const bool is_in_memory =
      std::ranges::count(from_libraries<&Library::returned_in_memory>(), template_name(info.name)) != 0;
  std::vector<std::byte> bytes;
  for (const std::string& name : is_in_memory ? std::vector<std::string>() : registers_of(*type)) {
    const std::uint64_t word = required_register(debugger, name);
    for (int shift = 0; shift < 64; shift += 8) bytes.push_back(static_cast<std::byte>(word >> shift));
  }
  if (!bytes.empty())
    return {.type = type, .bytes = std::make_shared<BufferMemory>(machine, std::move(bytes))};
  // A function that returns in memory gives the address back.
  if (is_in_memory || hidden_address == first || (info.byte_size > kRegisterPair && !is_one_vector(*type)))
    return {type, first};
  throw Error(uncertain);
}

}  // namespace tensorloupe
