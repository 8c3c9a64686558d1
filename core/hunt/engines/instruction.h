#pragma once

#include <functional>

#include "core/abi/x86_code.h"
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

  Address next() const { return address_ + decoded_.outline.length; }

  // Whether it belongs to SSE or AVX, and so obeys mxcsr.
  bool is_vector() const;

  // In AT&T syntax.
  const std::string& text() const { return decoded_.text; }

  // What it is about to do, once the CPU has trapped at it.
  TrapAnalysis analyse(const TrappedRegisters& registers, Memory& memory) const;

 private:
  double read_lane(const x86::Operand& operand, std::int64_t lane, const Dtype& dtype,
                   const TrappedRegisters& registers, Memory& memory) const;

  Address address_;
  x86::Decoded decoded_;
};

}  // namespace tensorloupe::hunt
