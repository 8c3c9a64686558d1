#include "core/probes/return_on_aarch64.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/adapters/kit/type_name.h"
#include "core/adapters/library.h"

namespace tensorloupe {
namespace {

constexpr std::int64_t kIntegerPair = 16;
constexpr std::int64_t kFloatResults = 4;
constexpr std::int64_t kVectorSize = 16;

// What a small object is made of.
struct Makeup {
  std::set<std::int64_t> float_sizes;
  std::set<std::int64_t> float_offsets;
  bool has_integers = false;
  bool is_known = true;          // No SIMD vector, long double or class without debug info is in it.
  std::vector<TypePtr> copiers;  // The classes that declare a destructor or a copy constructor.

  void add(const TypePtr& type, std::int64_t offset) {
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
    } else if (info.kind == TypeKind::Array && !type->is_plain()) {
      is_known = false;
    } else if (info.kind == TypeKind::Array) {
      const std::int64_t length = std::min(info.length.value_or(0), size);
      for (std::int64_t i = 0; i < length; ++i) add(type->target(), offset + (i * size / length));
    } else if (info.kind == TypeKind::Float || info.kind == TypeKind::Complex) {
      const std::int64_t part = info.kind == TypeKind::Complex ? size / 2 : size;
      float_sizes.insert(part);
      is_known = is_known && part <= 8;
      float_offsets.insert({offset, offset + size - part});
    } else if (info.kind != TypeKind::Other) {
      has_integers = true;
    }
    is_known = is_known && size != 0 && info.kind != TypeKind::Other;
  }

  // Up to four floats of one type, with no gaps, take a register each.
  bool is_homogeneous(std::int64_t size) const {
    return !has_integers && float_sizes.size() == 1 && std::ssize(float_offsets) <= kFloatResults &&
           std::ssize(float_offsets) * *float_sizes.begin() == size;
  }
};

bool is_listed_as_in_memory(const TypePtr& type) {
  return std::ranges::count(from_libraries<&Library::returned_in_memory>(),
                            template_name(type->info().name)) != 0;
}

// The debug info does not tell whether what a class declares is trivial. But only what is not has code.
bool has_own_copy_or_destructor(Debugger& debugger, const TypePtr& type) {
  const std::string& name = type->info().name;
  const std::string outer = template_name(name);
  const std::string own = outer.substr(outer.rfind(':') + 1);
  return is_listed_as_in_memory(type) || debugger.find_function(fmt::format("{}::~{}()", name, own)) ||
         debugger.find_function(fmt::format("{0}::{1}({0} const&)", name, own));
}

// The low `size` bytes of `count` registers.
std::vector<std::byte> read_registers(Debugger& debugger, char bank, std::int64_t count, std::int64_t size) {
  std::vector<std::byte> bytes;
  for (std::int64_t i = 0; i < count; ++i) {
    const std::optional<std::uint64_t> word = debugger.read_register(fmt::format("{}{}", bank, i));
    if (!word) {
      throw Error(ErrorKind::Unsupported,
                  fmt::format("the result is in the register {}{}, which the debugger cannot read", bank, i),
                  "under qemu, use GDB or a -cpu without SVE");
    }
    for (std::int64_t at = 0; at < size; ++at) bytes.push_back(static_cast<std::byte>(*word >> (8 * at)));
  }
  return bytes;
}

}  // namespace

// RISC-V has an x8 too, and 32-bit ARM a cpsr.
bool is_aarch64(Debugger& debugger) { return debugger.read_register("x8") && debugger.read_register("cpsr"); }

std::optional<Variable> result_on_aarch64(Debugger& debugger, const TypePtr& type, std::optional<Address> x8,
                                          Machine machine) {
  const TypeInfo& info = type->info();
  const std::optional<std::uint64_t> x0 = debugger.read_register("x0");
  if (!x0 || !x8 || machine.byte_order != std::endian::little) return std::nullopt;
  if (info.kind == TypeKind::Reference) return Variable{type->target(), Address{*x0}};
  Variable in_memory{type, x8};
  const std::int64_t size = info.byte_size.value_or(0);
  if (is_listed_as_in_memory(type) || size > kFloatResults * kVectorSize) return in_memory;

  Makeup makeup;
  makeup.add(type, 0);
  const bool is_homogeneous = makeup.is_homogeneous(size);
  if (size > kIntegerPair && (makeup.has_integers || (makeup.is_known && !is_homogeneous))) return in_memory;
  if (std::ranges::any_of(makeup.copiers,
                          [&](const TypePtr& part) { return has_own_copy_or_destructor(debugger, part); }))
    return in_memory;
  if (!makeup.is_known || !makeup.copiers.empty()) return std::nullopt;
  auto bytes = is_homogeneous ? read_registers(debugger, 'v', std::ssize(makeup.float_offsets),
                                               *makeup.float_sizes.begin())
                              : read_registers(debugger, 'x', 2, 8);
  return Variable{.type = type, .bytes = std::make_shared<BufferMemory>(machine, std::move(bytes))};
}

}  // namespace tensorloupe
