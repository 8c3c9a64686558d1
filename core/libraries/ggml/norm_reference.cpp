// NORM, RMS_NORM and L2_NORM. Each takes its epsilon as its first parameter.
#include <numeric>

#include "core/libraries/ggml/dot_design.h"

namespace tensorloupe::ggml {
namespace {

Reference normalized(const ComputedNode& node, std::string_view op, double epsilon) {
  const std::int64_t width = node.source(0).width();
  Reference reference{.method = "the norm in float64",
                      .precision = {&node.output.dtype(), width},
                      .values = node.source(0).values()};
  if (op == "NORM") reference.allowance.resize(reference.values.size());
  const auto count = static_cast<double>(width);
  for (std::size_t first = 0; first < reference.values.size(); first += width) {
    const std::span<double> row = std::span(reference.values).subspan(first, width);
    const double mean = op == "NORM" ? std::reduce(row.begin(), row.end()) / count : 0;
    for (double& value : row) value -= mean;
    const double squares = std::transform_reduce(row.begin(), row.end(), row.begin(), 0.0);
    const double scale = 1 / (op == "L2_NORM" ? std::max(std::sqrt(squares), epsilon)
                                              : std::sqrt((squares / count) + epsilon));
    for (double& value : row) value *= scale;
    if (op != "NORM") continue;
    // A large mean cancels. On a device, its square does too.
    const double offset = std::abs(mean) * scale;
    for (std::int64_t i = 0; i < width; ++i) {
      reference.allowance[first + i] =
          16 * kSingleRoundoff * offset * (1 + (node.backend.is_device() ? offset * std::abs(row[i]) : 0));
    }
  }
  return reference;
}

}  // namespace

Reference norm_reference(const ComputedNode& node) {
  return normalized(node, node.op, node.real_parameter(0));
}

Reference weighted_norm_reference(const ComputedNode& node, const LiveNode& norm) {
  Reference reference = normalized(node, "RMS_NORM", std::bit_cast<float>(norm.parameters[0]));
  reference.method = "the norm and its product in float64";
  const Operand& factor = node.source(1);
  std::vector<double> weights(factor.width());
  auto value = reference.values.begin();
  for (std::int64_t row = 0; row < node.output.row_count(); ++row) {
    factor.read_row(factor.row_for(node.output, row), weights);
    for (std::int64_t repeat = 0; repeat < node.output.width() / factor.width(); ++repeat) {
      for (const double weight : weights) *value++ *= weight;
    }
  }
  return reference;
}

}  // namespace tensorloupe::ggml
