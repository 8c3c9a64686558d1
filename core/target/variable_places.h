#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// Where DWARF puts a function's variables. Addresses are those of the file, before it is loaded.
namespace tensorloupe {

struct VariablePlace {
  struct Piece {
    std::int64_t size = 0;  // 0 for the whole variable.
    bool is_missing = false;
    std::optional<int> register_number;  // DWARF's, if the piece is a register and nothing else.
  };

  // In their order, and perhaps short of the variable's end. Empty if it is a constant, or has pieces of
  // bits.
  std::vector<Piece> pieces;

  // clang records the one element that it knows as if it were the whole array or struct.
  bool is_partial_constant = false;

  // It is, or points to, an array whose length the program computes.
  bool has_variable_length = false;
};

// The base of a frame is a register plus an offset.
struct FrameRule {
  int register_number = 0;
  std::int64_t offset = 0;
};

// From the unwinding tables of the ELF file. Absent if they have no rule for `pc`, or a longer one.
std::optional<FrameRule> frame_rule(const std::string& path, std::uint64_t pc);

}  // namespace tensorloupe
