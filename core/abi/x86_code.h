#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

// Decodes x86 instructions: in zydis/, or in capstone/ for conda-forge, which has no Zydis. Debian 12's
// Capstone lacks much of AVX-512.
namespace tensorloupe::x86 {

inline constexpr std::size_t kLongestInstruction = 15;

// What it takes to move an instruction.
struct Outline {
  std::int64_t length;
  std::string_view mnemonic;
  std::uint8_t opcode;                           // Its last byte.
  std::optional<std::int64_t> jump_distance;     // From the instruction's end.
  std::optional<std::size_t> distance_position;  // Of the four bytes that a memory operand adds to rip.
};

struct Operand {
  std::string register_name;  // Empty for memory, which the rest describes.
  std::string base;
  std::string index;
  std::int64_t scale = 0;
  std::int64_t displacement = 0;
  bool is_per_thread = false;  // Through fs or gs.
};

struct Decoded {
  Outline outline;
  std::string text;               // In AT&T syntax.
  std::vector<Operand> operands;  // The destination comes first. Immediates and the mask are left out.
  std::string mask;               // "k1", or empty.
  bool broadcasts = false;
  std::int64_t vector_bytes = 0;  // It may be 0 for 16.
};

// They read no byte beyond the instruction. The first is for 64-bit code.
std::optional<Outline> outline_of(std::span<const std::byte> code);
std::optional<Decoded> decode(std::span<const std::byte> code, bool is_64_bit);

}  // namespace tensorloupe::x86
