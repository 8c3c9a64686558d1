#include "core/libraries/ggml/dot_design.h"

#include <algorithm>
#include <numeric>

namespace tensorloupe::ggml {
namespace {

constexpr float kLargestCode = 127;

// To the nearest, and with no overflow.
class FloatRounder {
 public:
  explicit FloatRounder(const Dtype& dtype)
      : least_normal_(std::ldexp(1, dtype.format->lowest_exponent())),
        shift_(std::ldexp(1.5, 52 - dtype.format->fraction_bits)) {}

  double operator()(double value) const {
    const auto power = std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) & 0x7ff0000000000000);
    const double large = std::max(power, least_normal_) * shift_;
    return (value + large) - large;
  }

 private:
  double least_normal_;
  double shift_;
};

float step_of(std::span<const double> block) {
  double largest = 0;
  for (const double value : block) largest = std::max(largest, std::abs(value));
  return static_cast<float>(largest) / kLargestCode;
}

std::string_view cpu_design_text(const Dtype& activations) {
  return activations.block != nullptr     ? "activations rounded to 8 bits"
         : activations.name == "float16"  ? "activations rounded to float16"
         : activations.name == "bfloat16" ? "activations rounded to bfloat16"
                                          : "";
}

}  // namespace

DotDesign::DotDesign(const ComputedNode& node, const Operand& weights, bool asks_for_float32)
    : activations(&dtype_named("float32")) {
  if (node.backend.kind == BackendKind::Cpu) {
    activations = &node.cpu.activations_for(weights.node().type, node.call, node.memory);
    text = cpu_design_text(*activations);
  }
  if (!node.backend.is_device()) return;
  const bool is_bfloat = weights.node().type == kBfloat16Type;
  const Dtype& narrow = dtype_named(is_bfloat ? "bfloat16" : "float16");
  const bool is_quantized = weights.dtype().block != nullptr;
  activations = is_quantized ? &dtype_named("q8_1") : &narrow;
  operand_roundoff = verify::unit_roundoff(narrow);
  has_half_sums = !asks_for_float32 && !is_bfloat;
  // CUDA and its ports take a block's offset from the exact activations, so each error meets a whole code.
  if (!node.backend.name.starts_with("Vulkan")) step_variance *= 8;
  text = is_bfloat       ? "operands rounded to bfloat16"
         : !is_quantized ? (has_half_sums ? "operands and sums in float16" : "operands rounded to float16")
         : has_half_sums ? "activations rounded to 8 bits, and sums in float16"
                         : "activations rounded to 8 bits";
}

std::vector<DotDesign::Tie> DotDesign::find_errors(std::span<const double> values,
                                                   std::span<double> errors) const {
  constexpr double kNearTie = 1e-4;  // The quotient is a float32 of up to 127.
  std::vector<Tie> ties;
  if (activations->block == nullptr) {
    const FloatRounder round(*activations);
    std::ranges::transform(values, errors.begin(), [&](double value) { return round(value) - value; });
    return ties;
  }
  const FloatRounder round_scale(dtype_named(activations->name == "q8_K" ? "float32" : "float16"));
  const std::int64_t size = activations->block->elements;
  for (std::int64_t first = 0; first < std::ssize(values); first += size) {
    const std::int64_t count = std::min(size, std::ssize(values) - first);
    const double step = step_of(values.subspan(first, count));
    const double scale = round_scale(step);
    for (std::int64_t i = first; i < first + count; ++i) {
      const double quotient = step == 0 ? 0 : values[i] / step;
      const double code = std::rint(quotient);
      errors[i] = (code * scale) - values[i];
      if (std::abs(quotient - code) > 0.5 - kNearTie) ties.push_back({i, scale});
    }
  }
  return ties;
}

// The sum is made with the scale before that is rounded. The errors of equal blocks add up.
double DotDesign::error_of_block_sums(std::span<const double> values) const {
  if (activations->name != "q8_1") return 0;
  const std::int64_t size = activations->block->elements;
  double squares = 0;
  for (std::int64_t first = 0; first + size <= std::ssize(values); first += size) {
    const std::span<const double> block = values.subspan(first, size);
    const double step = step_of(block);
    if (step == 0) continue;
    const double sum = std::abs(std::reduce(block.begin(), block.end())) + (4 * step);
    const double error = (sum * std::min(1.0, kHalfRoundoff + (kLeastHalf / step))) + kLeastHalf;
    squares += error * error;
  }
  return (3 * std::sqrt(squares)) + (2 * kHalfRoundoff * std::abs(std::reduce(values.begin(), values.end())));
}

void DotDesign::find_variances(std::span<const double> values, std::span<double> variances) const {
  const BlockFormat* const block = activations->block;
  const auto terms = static_cast<double>(values.size());
  const double roundoff =
      std::max(operand_roundoff, block != nullptr ? kHalfRoundoff : verify::unit_roundoff(*activations) / 2);
  const double summing = has_half_sums ? kHalfSumDeviation : kSingleRoundoff;
  const double share = (roundoff * roundoff) + (terms * summing * summing);
  const double least = activations->name == "float16" ? kLeastHalf * kLeastHalf : 0;
  const std::int64_t size = block != nullptr ? block->elements : std::ssize(values);
  for (std::int64_t first = 0; first < std::ssize(values); first += size) {
    const std::int64_t count = std::min(size, std::ssize(values) - first);
    const double step =
        block != nullptr ? step_of(values.subspan(first, count)) + (kLargestCode * kLeastHalf) : 0;
    for (std::int64_t i = first; i < first + count; ++i)
      variances[i] = (share * values[i] * values[i]) + (step_variance * step * step) + least;
  }
}

}  // namespace tensorloupe::ggml
