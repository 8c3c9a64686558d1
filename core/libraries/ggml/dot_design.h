#pragma once

#include "core/libraries/ggml/reference.h"

namespace tensorloupe::ggml {

inline constexpr double kHalfRoundoff = 0x1p-11;
inline constexpr double kSingleRoundoff = 0x1p-24;
inline constexpr double kLeastHalf = 0x1p-24;

// So many standard deviations of a sum of roundings are allowed.
inline constexpr double kDeviations = 6.5;

// The deviation that each addition in float16 adds, as a share of the root of the sum of the terms' squares.
// It is above the mean, since a partial sum may stray far from both of its ends.
inline constexpr double kHalfSumDeviation = 0.55 * kHalfRoundoff;

// What a backend rounds by design, in the dot products of weights with activations.
struct DotDesign {
  // `asks_for_float32` is GGML_PREC_F32, or whatever else rules out sums in float16.
  DotDesign(const ComputedNode& node, const Operand& weights, bool asks_for_float32);

  // Activations that lie halfway between two codes, and may get either.
  struct Tie {
    std::int64_t index;
    double step;
  };

  // What rounding adds to each activation.
  std::vector<Tie> find_errors(std::span<const double> values, std::span<double> errors) const;

  // q8_1 keeps each block's sum in float16, to multiply it by the weights' offset. For any other, this is 0.
  double error_of_block_sums(std::span<const double> values) const;

  // Of a dot product's error: each is to be multiplied by its weight's square.
  void find_variances(std::span<const double> values, std::span<double> variances) const;

  const Dtype* activations;
  double operand_roundoff = 0;  // A device may narrow both operands, in any direction.
  double step_variance = 1.0 / 12;
  bool has_half_sums = false;
  std::string_view text;
};

}  // namespace tensorloupe::ggml
