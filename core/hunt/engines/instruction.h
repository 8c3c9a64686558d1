#pragma once

#include "core/dtype/dtype.h"
#include "core/host/debugger.h"

// What an SSE or AVX instruction at which the CPU has trapped is about to do.
namespace tensorloupe::hunt {

bool is_vector_instruction(const Instruction& instruction);

// The first element that it turns from good to bad.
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

TrapAnalysis analyse_trap(const Instruction& instruction, Address address, Debugger& debugger,
                          Memory& memory);

}  // namespace tensorloupe::hunt
