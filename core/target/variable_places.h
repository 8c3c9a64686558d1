#pragma once

#include <functional>
#include <string>

#include "core/host/memory.h"

// Where DWARF puts a variable. In optimised code, a debugger may fill what is missing with zeros, or with
// whatever follows.
namespace tensorloupe {

// What a debugger knows of it.
struct VariableKey {
  std::string name;  // Without its namespace.
  std::int64_t line = 0;
  std::int64_t byte_size = 0;
};

struct VariablePlace {
  struct Piece {
    std::int64_t offset = 0;
    std::int64_t size = 0;
    std::optional<int> register_number;  // DWARF's, if the piece is a register and nothing else.
    std::vector<std::byte> constant;     // Its bytes, if the DWARF has them.

    // "ymm3", by the piece's size: x86-64 has one number for all widths. Empty for any other place.
    std::string x86_vector_register() const;
  };

  std::int64_t byte_size = 0;
  std::vector<Piece> pieces;  // Those that exist, in their order.

  // It is, or points to, an array whose length the program computes.
  bool has_variable_length = false;

  // What exists of a member or an element. Its pieces have only an offset and a size.
  VariablePlace part(std::int64_t offset, std::int64_t size) const;

  // The variable, with its gaps and the pieces that `read` cannot get withheld. Null if nothing is left.
  // `read` is not asked for a constant.
  std::shared_ptr<BufferMemory> assembled(
      Machine machine, const std::function<bool(const Piece&, std::span<std::byte>)>& read) const;
};

// The base of a frame is a register plus an offset.
struct FrameRule {
  int register_number = 0;
  std::int64_t offset = 0;
};

}  // namespace tensorloupe
