#include "core/agent/code_block.h"

#include <Zydis/Zydis.h>
#include <sys/mman.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <optional>
#include <system_error>
#include <vector>

#include "core/base/error.h"

namespace tensorloupe::agent {
namespace {

Error cannot_patch(const std::string& why) {
  return {ErrorKind::Unsupported, "the agent cannot patch its code: " + why, "hunt with --debugger gdb"};
}

Range whole_pages(Range range) {
  const std::uint64_t before = range.begin.value % kPage;
  return {{range.begin.value - before},
          static_cast<std::int64_t>((before + range.size + kPage - 1) / kPage * kPage)};
}

void protect(Range pages, int rights) {
  if (mprotect(pointer_to(pages.begin), pages.size, rights) != 0)
    throw cannot_patch(std::generic_category().message(errno));
}

std::int32_t distance(Address from, Address to) {
  const auto whole = static_cast<std::int64_t>(to.value - from.value);
  if (whole != static_cast<std::int32_t>(whole)) throw cannot_patch("there is no room near it");
  return static_cast<std::int32_t>(whole);
}

// In each free range, the place that is nearest to the module. Those below it come first, since a program's
// heap grows above it. A GPU's libraries and reservations may leave none there.
std::vector<std::uint64_t> free_places(Range module, std::uint64_t size) {
  std::vector<std::uint64_t> places;
  std::ifstream maps("/proc/self/maps");
  std::uint64_t free = 0;
  for (std::string line; std::getline(maps, line);) {
    std::size_t dash = 0;
    const std::uint64_t begin = std::stoull(line, &dash, 16);
    if (begin - free >= size && free < module.begin.value) places.insert(places.begin(), begin - size);
    if (begin - free >= size && free > module.begin.value) places.push_back(free);
    free = std::stoull(line.substr(dash + 1), nullptr, 16);
  }
  return places;
}

std::optional<Range> map_near(Range module, std::int64_t size) {
  constexpr std::uint64_t kReach = std::uint64_t{1} << 31;
  size = whole_pages({{}, size}).size;
  const auto is_near = [&](Range range) {
    return std::max(range.end(), module.end()).value - std::min(range.begin, module.begin).value < kReach;
  };
  const auto map_at = [&](std::uint64_t place) -> std::optional<Range> {
    void* const found =
        mmap(pointer_to({place}), size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (found == MAP_FAILED) return std::nullopt;
    if (const Range range{{reinterpret_cast<std::uintptr_t>(found)}, size}; is_near(range)) return range;
    munmap(found, size);
    return std::nullopt;
  };
  if (std::optional<Range> anywhere = map_at(0)) return anywhere;
  for (const std::uint64_t place : free_places(module, size)) {
    if (std::optional<Range> found = is_near({{place}, size}) ? map_at(place) : std::nullopt) return found;
  }
  return std::nullopt;
}

// A module with a GPU's kernels in it may be as large as a jump's reach.
Range map_near(Range module, Range patched, std::int64_t size) {
  for (const Range near : {module, patched}) {
    if (const std::optional<Range> found = map_near(near, size)) return *found;
  }
  throw cannot_patch("there is no room near it");
}

// The decoder reads no byte beyond the instruction.
ZydisDecodedInstruction decode(Address address) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisDecodedInstruction decoded;
  if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, nullptr, pointer_to(address),
                                                ZYDIS_MAX_INSTRUCTION_LENGTH, &decoded)))
    throw cannot_patch("an instruction cannot be decoded");
  return decoded;
}

std::optional<Address> target_of(const ZydisDecodedInstruction& decoded, Address address) {
  if (decoded.raw.imm[0].is_relative == 0) return std::nullopt;
  return address + (decoded.length + decoded.raw.imm[0].value.s);
}

bool has_jump_into(Range function, Range patch) {
  for (Address at = function.begin; at < function.end();) {
    const ZydisDecodedInstruction decoded = decode(at);
    const std::optional<Address> target = target_of(decoded, at);
    if (target && patch.begin < *target && *target < patch.end()) return true;
    at = at + decoded.length;
  }
  return false;
}

}  // namespace

WritableCode::WritableCode(Range range) : pages_(whole_pages(range)) {
  protect(pages_, PROT_READ | PROT_WRITE | PROT_EXEC);
}

WritableCode::~WritableCode() { mprotect(pointer_to(pages_.begin), pages_.size, PROT_READ | PROT_EXEC); }

std::string jump(Address from, Address to) {
  const std::int32_t offset = distance(from + kJumpBytes, to);
  return "\xe9" + std::string(reinterpret_cast<const char*>(&offset), sizeof offset);
}

CodeBlock::CodeBlock(Range module, Range patched, std::int64_t size)
    : range_(map_near(module, patched, size)) {}
CodeBlock::~CodeBlock() { munmap(pointer_to(range_.begin), range_.size); }
void CodeBlock::seal() { protect(range_, PROT_READ | PROT_EXEC); }

void CodeBlock::add(std::string_view bytes) {
  if (used_ + std::ssize(bytes) > range_.size) throw cannot_patch("its start is too long");
  std::memcpy(pointer_to(next()), bytes.data(), bytes.size());
  used_ += std::ssize(bytes);
}

Address CodeBlock::add_moved(Address instruction) {
  const ZydisDecodedInstruction decoded = decode(instruction);
  const Address after = instruction + decoded.length;
  const std::optional<Address> target = target_of(decoded, instruction);
  const int form = decoded.opcode & 0xf0;
  if (decoded.mnemonic == ZYDIS_MNEMONIC_INT3) throw cannot_patch("it has a breakpoint at its start");
  if (target && decoded.mnemonic == ZYDIS_MNEMONIC_CALL) {
    // It returns to the function itself, whose frame can be unwound: push qword [rip + 5].
    add({"\xff\x35\x05\0\0\0", 6});
    add_jump(*target);
    add_number(after.value);
  } else if (target && decoded.mnemonic == ZYDIS_MNEMONIC_JMP) {
    add_jump(*target);
  } else if (target && (form == 0x70 || form == 0x80)) {
    // The opposite condition skips a long jump.
    add(std::string{static_cast<char>(0x70 | ((decoded.opcode & 0xf) ^ 1)), kJumpBytes});
    add_jump(*target);
  } else if (target || decoded.mnemonic == ZYDIS_MNEMONIC_CALL) {
    throw cannot_patch("it starts with an instruction that cannot be moved");
  } else {
    std::string bytes(pointer_to<char>(instruction), decoded.length);
    if ((decoded.attributes & ZYDIS_ATTRIB_IS_RELATIVE) != 0) {
      const std::int32_t offset = distance(next() + decoded.length, after + decoded.raw.disp.value);
      std::memcpy(&bytes[decoded.raw.disp.offset], &offset, sizeof offset);
    }
    add(bytes);
  }
  return after;
}

void CodeBlock::add_start_of(Range function) {
  const Range patch{function.begin, kJumpBytes};
  if (!function.contains(patch)) throw cannot_patch("it is too short");
  Address last = function.begin;
  Address rest = last;
  while (rest < patch.end()) rest = add_moved(last = rest);
  // No loop starts inside a prologue, and decoding every function whole would be felt.
  const ZydisDecodedInstruction decoded = decode(last);
  const bool is_prologue =
      decoded.mnemonic == ZYDIS_MNEMONIC_PUSH || std::memcmp(pointer_to(last), "\x48\x89\xe5", 3) == 0;
  if (!is_prologue && has_jump_into(function, patch)) throw cannot_patch("it jumps into its own start");
  add_jump(rest);
}

}  // namespace tensorloupe::agent
