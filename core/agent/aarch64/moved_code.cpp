// A function may not expect anything in x16 or x17 at its start, so our jumps use those.
#include "core/abi/aarch64_code.h"
#include "core/agent/code_block.h"
#include "core/base/cpu.h"
#include "core/operations/shortcut.h"

namespace tensorloupe::agent {
namespace {

using aarch64::kInstructionBytes;

constexpr std::uint32_t kScratch = 17;
constexpr std::uint32_t kLinkRegister = 30;
constexpr std::uint32_t kBranch = 0x14000000;
constexpr std::uint32_t kBranchToRegister = 0xd61f0000;
constexpr std::uint32_t kReturnToRegister = 0xd65f0000;
constexpr std::uint32_t kLoadLiteral = 0x58000000;

std::string code_of(std::initializer_list<std::uint32_t> instructions) {
  return {reinterpret_cast<const char*>(instructions.begin()), instructions.size() * kInstructionBytes};
}

std::uint32_t branch_by(std::int64_t bytes) { return aarch64::Branch{0, 26}.with_distance(kBranch, bytes); }

// `b` reaches 128 MiB, which is less than a libtorch. `last` then takes the place from a register.
std::string jump_with(std::uint32_t last, Address from, Address to) {
  const auto bytes = static_cast<std::int64_t>(to.value - from.value);
  if (std::abs(bytes) < 1 << 27) return code_of({branch_by(bytes)});
  const auto pages = static_cast<std::uint32_t>((to.value / kPage) - (from.value / kPage));
  const std::uint32_t adrp = 0x90000000 | (pages & 3) << 29 | aarch64::field(pages, 2, 19) << 5 | kScratch;
  const auto offset = static_cast<std::uint32_t>(to.value % kPage);
  if (aarch64::address_made_by(adrp, from) != Address{to.value - offset})
    throw cannot_patch("there is no room near it");
  return code_of({adrp, 0x91000000 | offset << 10 | kScratch << 5 | kScratch, last | kScratch << 5});
}

// A load from 8 bytes on, and a branch over those.
std::string constant_in(std::uint32_t number, std::uint64_t value) {
  return code_of({kLoadLiteral | 2 << 5 | number, branch_by(3 * kInstructionBytes),
                  static_cast<std::uint32_t>(value), static_cast<std::uint32_t>(value >> 32)});
}

bool is_call(std::uint32_t instruction) {
  return (instruction & 0xfc000000) == 0x94000000 || (instruction & 0xfefff000) == 0xd63f0000;
}

}  // namespace

std::string jump(Address from, Address to) { return jump_with(kBranchToRegister, from, to); }

void CodeBlock::add_entry(const void* hook, void (*entry)()) {
  add(code_of({kLoadLiteral | 3 << 5 | kScratch, kLoadLiteral | 4 << 5 | 16, kBranchToRegister | 16 << 5}));
  add_number(reinterpret_cast<std::uintptr_t>(hook));
  add_number(entry);
}

Address CodeBlock::add_moved(Address instruction) {
  const auto code = load<std::uint32_t>(instruction.value);
  const Address after = instruction + kInstructionBytes;
  const std::optional<aarch64::Branch> branch = aarch64::branch_in(code);
  if (code_of({code}) == breakpoint_of(Cpu::Aarch64)) throw cannot_patch("it has a breakpoint at its start");
  if ((code & 0x3b000000) == 0x18000000 || (is_call(code) && !branch))
    throw cannot_patch("it starts with an instruction that cannot be moved");
  if (branch) {
    // A call returns to the function itself, whose frame can be unwound.
    if (is_call(code)) add(constant_in(kLinkRegister, after.value));
    // Only a return may land anywhere in a page that is guarded by BTI.
    const std::int64_t before = branch->is_conditional() ? 2 * kInstructionBytes : 0;
    const std::string taken =
        jump_with(kReturnToRegister, next() + before, branch->target(code, instruction));
    if (before != 0)
      add(code_of({branch->with_distance(code, before), branch_by(kInstructionBytes + std::ssize(taken))}));
    add(taken);
  } else if (const std::optional<Address> made = aarch64::address_made_by(code, instruction)) {
    add(constant_in(aarch64::field(code, 0, 5), made->value));
  } else {
    add_number(code);
  }
  return after;
}

void CodeBlock::add_start_of(Range function, Range patch) {
  for (Address at = function.begin; at < function.end(); at = at + kInstructionBytes) {
    const auto code = load<std::uint32_t>(at.value);
    const std::optional<aarch64::Branch> branch = aarch64::branch_in(code);
    const Address target = branch ? branch->target(code, at) : Address{};
    if (patch.begin < target && target < patch.end()) throw cannot_patch("it jumps into its own start");
    if (at >= patch.end()) continue;
    const bool may_set_scratch = !branch && aarch64::field(code, 0, 5) == kScratch;
    const bool is_last = add_moved(at) == patch.end();
    if (may_set_scratch || (is_call(code) && !is_last))
      throw cannot_patch("it starts with an instruction that cannot be moved");
  }
  add_jump(patch.end());
}

}  // namespace tensorloupe::agent
