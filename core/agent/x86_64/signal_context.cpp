#include "core/agent/x86_64/signal_context.h"

#include <cpuid.h>

#include <algorithm>
#include <cstring>

#include "core/base/text.h"
#include "core/operations/shortcut.h"

namespace tensorloupe::agent {
namespace {

// The parts of the area of XSAVE, by their numbers.
enum class Saved : std::uint8_t { Xmm = 1, UpperYmm = 2, Masks = 5, UpperZmm = 6, MoreZmm = 7 };

// A part that is all zeros may be left unwritten.
void add_saved(const ucontext_t& context, Saved part, std::int64_t index, std::int64_t size,
               std::vector<std::byte>& bytes) {
  constexpr std::int64_t kMagicOffset = 464;
  constexpr std::int64_t kWrittenOffset = 512;
  const auto area = reinterpret_cast<std::uintptr_t>(context.uc_mcontext.fpregs);
  const auto number = static_cast<unsigned>(part);
  unsigned unused = 0;
  unsigned offset = offsetof(_libc_fpstate, _xmm);
  const bool is_extended = load<std::uint32_t>(area + kMagicOffset) == FP_XSTATE_MAGIC1;
  const bool is_written = is_extended ? (load(area + kWrittenOffset) >> number & 1) != 0 : part == Saved::Xmm;
  if (is_written && part != Saved::Xmm) __cpuid_count(0xd, number, unused, offset, unused, unused);
  for (std::int64_t i = 0; i < size; ++i)
    bytes.push_back(is_written ? load<std::byte>(area + offset + (index * size) + i) : std::byte{0});
}

// "xmm3", "zmm17" or "k1". A narrow one is the start of the widest.
std::vector<std::byte> vector_in(const ucontext_t& context, const std::string& name) {
  std::vector<std::byte> bytes;
  const std::int64_t index = parse_integer(name.substr(name.starts_with('k') ? 1 : 3)).value_or(0);
  if (name.starts_with('k')) {
    add_saved(context, Saved::Masks, index, 8, bytes);
  } else if (index >= 16) {
    add_saved(context, Saved::MoreZmm, index - 16, 64, bytes);
  } else {
    add_saved(context, Saved::Xmm, index, 16, bytes);
    if (!name.starts_with('x')) add_saved(context, Saved::UpperYmm, index, 16, bytes);
    if (name.starts_with('z')) add_saved(context, Saved::UpperZmm, index, 32, bytes);
  }
  return bytes;
}

}  // namespace

Registers registers_in(const ucontext_t& context) {
  constexpr std::array kOrder{REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
                              REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
  Registers registers;
  std::ranges::transform(kOrder, registers.begin(),
                         [&](int place) { return context.uc_mcontext.gregs[place]; });
  return registers;
}

hunt::TrappedRegisters trapped_registers_in(const ucontext_t& context) {
  const auto integer = [&](const std::string& name) -> std::optional<std::uint64_t> {
    constexpr auto kNames =
        std::to_array<std::string_view>({"rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", "r8", "r9",
                                         "r10", "r11", "r12", "r13", "r14", "r15"});
    const auto* const found = std::ranges::find(kNames, name);
    if (found == kNames.end()) return std::nullopt;
    return registers_in(context)[found - kNames.begin()];
  };
  return {integer, [&](const std::string& name) { return vector_in(context, name); }};
}

}  // namespace tensorloupe::agent
