#include <cstring>

#include "core/abi/x86_code.h"
#include "core/agent/code_block.h"

namespace tensorloupe::agent {
namespace {

constexpr std::int64_t kJumpBytes = 5;

std::int32_t distance(Address from, Address to) {
  const auto whole = static_cast<std::int64_t>(to.value - from.value);
  if (whole != static_cast<std::int32_t>(whole)) throw cannot_patch("there is no room near it");
  return static_cast<std::int32_t>(whole);
}

x86::Outline outline_at(Address address) {
  if (const auto found = x86::outline_of({pointer_to(address), x86::kLongestInstruction})) return *found;
  throw cannot_patch("an instruction cannot be decoded");
}

std::optional<Address> target_of(const x86::Outline& outline, Address address) {
  if (!outline.jump_distance) return std::nullopt;
  return address + (outline.length + *outline.jump_distance);
}

bool has_jump_into(Range function, Range patch) {
  for (Address at = function.begin; at < function.end();) {
    const x86::Outline outline = outline_at(at);
    const std::optional<Address> target = target_of(outline, at);
    if (target && patch.begin < *target && *target < patch.end()) return true;
    at = at + outline.length;
  }
  return false;
}

}  // namespace

std::string jump(Address from, Address to) {
  const std::int32_t offset = distance(from + kJumpBytes, to);
  return "\xe9" + std::string(reinterpret_cast<const char*>(&offset), sizeof offset);
}

void CodeBlock::add_entry(const void* hook, void (*entry)()) {
  add("\x49\xbb");  // movabs r11
  add_number(reinterpret_cast<std::uintptr_t>(hook));
  add({"\xff\x25\0\0\0\0", 6});  // jmp [rip]
  add_number(entry);
}

Address CodeBlock::add_moved(Address instruction) {
  const x86::Outline outline = outline_at(instruction);
  const Address after = instruction + outline.length;
  const std::optional<Address> target = target_of(outline, instruction);
  const int form = outline.opcode & 0xf0;
  if (outline.mnemonic == "int3") throw cannot_patch("it has a breakpoint at its start");
  if (target && outline.mnemonic == "call") {
    // It returns to the function itself, whose frame can be unwound: push qword [rip + 5].
    add({"\xff\x35\x05\0\0\0", 6});
    add_jump(*target);
    add_number(after.value);
  } else if (target && outline.mnemonic == "jmp") {
    add_jump(*target);
  } else if (target && (form == 0x70 || form == 0x80)) {
    // The opposite condition skips a long jump.
    add(std::string{static_cast<char>(0x70 | ((outline.opcode & 0xf) ^ 1)), kJumpBytes});
    add_jump(*target);
  } else if (target || outline.mnemonic == "call") {
    throw cannot_patch("it starts with an instruction that cannot be moved");
  } else {
    std::string bytes(pointer_to<char>(instruction), outline.length);
    if (outline.distance_position) {
      std::int32_t offset = 0;
      std::memcpy(&offset, &bytes[*outline.distance_position], sizeof offset);
      offset = distance(next() + outline.length, after + offset);
      std::memcpy(&bytes[*outline.distance_position], &offset, sizeof offset);
    }
    add(bytes);
  }
  return after;
}

void CodeBlock::add_start_of(Range function, Range patch) {
  Address last = function.begin;
  Address rest = last;
  while (rest < patch.end()) rest = add_moved(last = rest);
  // No loop starts inside a prologue, and decoding every function whole would be felt.
  const bool is_prologue =
      outline_at(last).mnemonic == "push" || std::memcmp(pointer_to(last), "\x48\x89\xe5", 3) == 0;
  if (!is_prologue && has_jump_into(function, patch)) throw cannot_patch("it jumps into its own start");
  add_jump(rest);
}

}  // namespace tensorloupe::agent
