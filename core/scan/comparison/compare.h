#pragma once

#include "core/scan/comparison/discrepancy.h"
#include "core/scan/engine/footprint.h"
#include "core/scan/engine/job.h"

// Passes over two opened views of numbers, of one shape and of any dtypes and layouts.
namespace tensorloupe {

// As torch.testing.assert_close has them: the looser of the two dtypes' own.
Tolerance default_tolerance(const Dtype& actual, const Dtype& expected);

// What the user asks for. One that is not given follows the dtypes.
struct ToleranceOptions {
  std::optional<double> rtol;
  std::optional<double> atol;

  Tolerance between(const Dtype& actual, const Dtype& expected) const {
    const Tolerance usual = default_tolerance(actual, expected);
    return {rtol.value_or(usual.rtol), atol.value_or(usual.atol)};
  }
};

struct Comparison {
  struct Pair {
    std::int64_t index;
    Scalar actual;
    Scalar expected;
  };

  Discrepancy discrepancy;
  std::optional<Pair> first;
  std::optional<Pair> worst;  // Among the mismatches that are finite.
  std::vector<Confinement> confinements;

  // The coarser of the two, if both are plain floats. ULPs count its steps.
  const Dtype* ulp_dtype = nullptr;

  // Each is absent where it is undefined.
  std::optional<double> mean_abs() const;
  std::optional<double> relative_l2() const;
  std::optional<double> snr_decibels() const;
  std::optional<double> cosine() const;
};

// When two tensors count as the same. With `snr` or `cosine`, the tolerance counts only if it is given.
struct Closeness {
  ToleranceOptions tolerance;
  std::optional<double> snr;  // In dB.
  std::optional<double> cosine;

  bool accepts(const Comparison& comparison) const;
};

Comparison compare(const TensorView& actual, const TensorView& expected, Tolerance tolerance, Job& job);

// Whether `actual` is close to `scale` times `expected`. It stops at the first block that is not.
bool all_close(const TensorView& actual, const TensorView& expected, Tolerance tolerance, Job& job,
               double scale = 1);

}  // namespace tensorloupe
