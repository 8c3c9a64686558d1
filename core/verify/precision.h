#pragma once

#include "core/dtype/dtype.h"

// hunt --verify. A library computes an operation again, and this layer says whether the difference is more
// than rounding. docs/verifying.md has the rules.
namespace tensorloupe::verify {

// The greatest relative error of one rounding. 0 for integers.
double unit_roundoff(const Dtype& dtype);

const Dtype* coarser(const Dtype* one, const Dtype* other);

// How exact an operation is meant to be.
struct Precision {
  const Dtype* stored = nullptr;  // The coarsest dtype in which it may keep a value for a few steps.

  // The length of its longest sum, at most. 1 if it works element by element, and 0 if it only moves or
  // picks values. Sums are in float32, or in float64 if `stored` is.
  std::int64_t terms = 1;

  // What else it loses by design, as a share of the size of its terms; and why, as in "TF32 operands".
  double rounding = 0;
  std::string_view design;

  bool rounds_once = false;  // It keeps no value in `stored` before the end, but to add a bias.
};

// The user's --rtol, --atol and --snr.
struct Limits {
  std::optional<double> rtol;
  std::optional<double> atol;
  std::optional<double> snr;

  bool judges_elements() const { return !snr || rtol || atol; }
};

// An element may be off by `floor`, and by the greater of two shares: of its own magnitude, and of the mean
// magnitude of its neighbours, which shows the size of terms that have cancelled.
struct Rule {
  double of_own = 0;
  double of_neighbours = 0;
  double floor = 0;
  double of_typical = 0;  // That share of the output's usual magnitude is added, as whole rows may cancel.

  // How far the operands are moved to see what cancels inside, and where a tie or a step is near.
  double relative_nudge = 0;
  double absolute_nudge = 0;
};
Rule rule_of(const Precision& precision, const Limits& limits);

}  // namespace tensorloupe::verify
