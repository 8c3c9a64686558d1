#pragma once

#include "core/verify/ledger.h"
#include "core/verify/values.h"

namespace tensorloupe::verify {

// An operation's outputs beside those of its reference. All are in this process, and stay as they are.
struct Trial {
  // The two have one shape, and any dtypes. Integers must be equal.
  struct Output {
    std::size_t position;  // Among the outputs of the Operation.
    LiveTensor actual;
    LiveTensor expected;

    // What each number may be off by besides, in C order. It may be empty.
    std::span<const double> allowance;

    bool is_unordered = false;  // Along its last axis.

    // The size of its terms, where those may cancel throughout and whatever the operands. It may be null.
    std::function<double()> size_of_terms;
  };

  Kernel kernel;
  std::string method;  // As in "the same operator in float64 on the CPU".
  Precision precision;
  std::vector<Output> outputs;
  const Team* team = nullptr;  // LiveCall::usable_team.

  // The rest is called only if some element is beyond its bound, and may give up the agent's lock.

  // Runs the reference on operands whose floats have been nudged, and gives what stands for `expected` of
  // each output. Those last until the next call. It may be null.
  std::function<std::vector<LiveTensor>(Nudge&)> again;

  // The greatest magnitude among the operands, or a NaN. Where they are huge or not finite, what is not
  // finite in a result is left to the hunt for bad values. It may be null.
  std::function<double()> largest_operand;
};

// The limits are a copy, as the lock may be given up.
Outcome judge(const Trial& trial, Limits limits);

}  // namespace tensorloupe::verify
