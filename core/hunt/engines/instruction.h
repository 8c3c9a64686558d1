#pragma once

#include <Zydis/DecoderTypes.h>

#include <array>
#include <functional>

#include "core/dtype/dtype.h"
#include "core/host/memory.h"

namespace tensorloupe::hunt {

// The first element that an instruction turns from good to bad.
struct BadLane {
  std::string meaning;  // "div"
  const Dtype* operand_dtype;
  const Dtype* result_dtype;
  std::vector<double> operands;  // In the order of the arithmetic: the dividend comes first.
  double result;
};

struct TrapAnalysis {
  // It compares, or converts to an integer, or only passes a NaN on.
  bool is_harmless = false;
  std::optional<BadLane> lane;  // Absent too for an instruction that we do not model.
};

// Of the thread that has trapped. They answer as Debugger::read_register and Process::read_vector_register
// do.
struct TrappedRegisters {
  std::function<std::optional<std::uint64_t>(const std::string&)> integer;
  std::function<std::vector<std::byte>(const std::string&)> vector;
};

// One instruction of an x86 program.
class Instruction {
 public:
  // `code` must be the debugger's own memory, which hides its breakpoints. Throws if there is no instruction.
  Instruction(Address address, Memory& code);

  Address next() const { return address_ + decoded_.length; }

  // Whether it belongs to SSE or AVX, and so obeys mxcsr.
  bool is_vector() const;

  // In AT&T syntax.
  std::string text() const;

  // What it is about to do, once the CPU has trapped at it.
  TrapAnalysis analyse(const TrappedRegisters& registers, Memory& memory) const;

 private:
  std::span<const ZydisDecodedOperand> operands() const {
    return {operands_.data(), decoded_.operand_count_visible};
  }
  double read_lane(const ZydisDecodedOperand& operand, std::int64_t lane, const Dtype& dtype,
                   const TrappedRegisters& registers, Memory& memory) const;

  Address address_;
  ZydisDecodedInstruction decoded_{};
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands_{};
};

}  // namespace tensorloupe::hunt
