// MUL_MAT and MUL_MAT_ID. Each row of the output is a matrix of weights times one row of activations.
//
// The CPU rounds activations in a known way, so what that does to each element is computed, and little else
// is allowed. A device has a choice of kernels, so its allowance is statistical.
#include <Eigen/Core>
#include <algorithm>

#include "core/libraries/ggml/dot_design.h"

namespace tensorloupe::ggml {
namespace {

using RowMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// For so few rows, it does not pay to pack the other factor.
constexpr std::int64_t kFewRows = 4;

std::span<double> row_in(RowMatrix& matrix, std::int64_t row) {
  return {matrix.row(row).data(), static_cast<std::size_t>(matrix.cols())};
}

RowMatrix dots_of(const RowMatrix& left, const RowMatrix& right) {
  if (left.rows() > kFewRows) return left * right.transpose();
  RowMatrix dots(left.rows(), right.rows());
  for (std::int64_t i = 0; i < left.rows(); ++i) dots.row(i).noalias() = left.row(i) * right.transpose();
  return dots;
}

// The rows of the output that one call of a kernel makes from one matrix.
struct RowGroup {
  std::int64_t first_weights;  // That matrix's first row.
  std::vector<std::int64_t> rows;
};

std::vector<RowGroup> groups_of(const ComputedNode& node) {
  const Operand& weights = node.source(0);
  const Operand& output = node.output;
  std::vector<RowGroup> groups;
  if (node.op == "MUL_MAT_ID") {
    for (std::int64_t expert = 0; expert < weights.length(2); ++expert)
      groups.push_back({weights.row_at(0, expert, 0)});
    for (std::int64_t row = 0; const double expert : node.source(2).values()) {
      if (expert < 0 || expert >= static_cast<double>(groups.size()))
        throw no_reference("one of its indices is out of range");
      groups[static_cast<std::size_t>(expert)].rows.push_back(row++);
    }
    return groups;
  }
  for (std::int64_t i3 = 0; i3 < output.length(3); ++i3) {
    for (std::int64_t i2 = 0; i2 < output.length(2); ++i2) {
      groups.push_back({weights.row_at(0, i2 * weights.length(2) / output.length(2),
                                       i3 * weights.length(3) / output.length(3))});
      for (std::int64_t i1 = 0; i1 < output.length(1); ++i1)
        groups.back().rows.push_back(output.row_at(i1, i2, i3));
    }
  }
  return groups;
}

// Vulkan's kernels for a few vectors add in float32.
bool adds_in_float32(const ComputedNode& node) {
  constexpr std::int64_t kMostVectors = 8;
  const Operand& output = node.output;
  const bool has_vectors = node.op == "MUL_MAT_ID"
                               ? output.length(2) == 1
                               : output.length(1) == 1 || (output.row_count() == output.length(1) &&
                                                           output.length(1) <= kMostVectors);
  return node.parameter(0) != 0 || (has_vectors && node.backend.name.starts_with("Vulkan"));
}

// Some rows of activations, and what a backend does to them.
class Activations {
 public:
  Activations(const ComputedNode& node, const DotDesign& design, std::span<const std::int64_t> rows)
      : design_(design),
        values_(std::ssize(rows), node.source(1).width()),
        errors_(values_.rows(), values_.cols()),
        variances_(design.operand_roundoff == 0 ? 0 : values_.rows(), values_.cols()),
        block_sums_(values_.rows()) {
    const Operand& source = node.source(1);
    for (std::int64_t i = 0; i < values_.rows(); ++i) {
      source.read_row(source.row_for(node.output, rows[i]), row_in(values_, i));
      ties_.push_back(design.find_errors(row_in(values_, i), row_in(errors_, i)));
      if (variances_.rows() != 0) design.find_variances(row_in(values_, i), row_in(variances_, i));
      block_sums_[i] = design.error_of_block_sums(row_in(values_, i));
    }
    norms_ = values_.rowwise().norm();
  }

  RowMatrix times(const RowMatrix& weights) const { return dots_of(values_, weights); }

  RowMatrix allowance(const RowMatrix& weights, const RowMatrix& products) const {
    // The product of the norms is at least the sum of the terms' magnitudes, whatever cancels.
    RowMatrix sizes(norms_.size(), weights.rows());
    for (std::int64_t i = 0; i < weights.rows(); ++i) sizes.col(i) = weights.row(i).norm() * norms_;
    RowMatrix all = 4 * kSingleRoundoff * sizes;
    if (design_.text.empty()) return all;
    all += (variances_.rows() == 0 ? 2 : 1) * dots_of(errors_, weights).cwiseAbs();
    for (std::int64_t i = 0; i < all.rows(); ++i) {
      for (const auto& [index, step] : ties_[i])
        all.row(i) += 2 * step * weights.col(index).cwiseAbs().transpose();
    }
    if (!block_sums_.isZero(0)) all += block_sums_ * weights.cwiseAbs().rowwise().maxCoeff().transpose();
    if (variances_.rows() == 0) return all;
    all += kDeviations * dots_of(variances_, weights.cwiseAbs2()).cwiseSqrt();
    all.colwise() += 2 * kLeastHalf * norms_;
    if (!design_.has_half_sums) return all;
    const double root = std::sqrt(static_cast<double>(weights.cols()));
    all.array() += root * ((kHalfRoundoff * products.array().abs()) + (2 * kLeastHalf));
    // A sum of terms with one sign outgrows them, and then rounds them all the same way.
    const auto outgrown = (products.array().abs() - (4 / root * sizes.array())).max(0);
    all.array() += std::min(1.0, root * root * kHalfRoundoff / 4) * outgrown;
    return all;
  }

 private:
  const DotDesign& design_;
  RowMatrix values_;
  RowMatrix errors_;
  RowMatrix variances_;  // Only on a device.
  Eigen::VectorXd norms_;
  Eigen::VectorXd block_sums_;  // Their errors.
  std::vector<std::vector<DotDesign::Tie>> ties_;
};

void multiply_rows(const ComputedNode& node, const DotDesign& design, std::int64_t first_weights,
                   std::span<const std::int64_t> rows, Reference& reference) {
  const Activations activations(node, design, rows);
  const std::int64_t width = std::ssize(reference.elements);
  const std::int64_t panel = std::ssize(rows) <= kFewRows ? 8 : 96;
  RowMatrix weights;
  for (std::int64_t first = 0; first < width; first += panel) {
    weights.resize(std::min(panel, width - first), node.source(0).width());
    for (std::int64_t i = 0; i < weights.rows(); ++i)
      node.source(0).read_row(first_weights + reference.elements[first + i], row_in(weights, i));
    RowMatrix products = activations.times(weights);
    RowMatrix allowance = activations.allowance(weights, products);
    for (std::int64_t i = 0; i < products.rows(); ++i) {
      const std::int64_t place = std::ranges::lower_bound(reference.rows, rows[i]) - reference.rows.begin();
      std::ranges::copy(row_in(products, i), &reference.values[(place * width) + first]);
      std::ranges::copy(row_in(allowance, i), &reference.allowance[(place * width) + first]);
    }
  }
}

}  // namespace

Reference product_reference(const ComputedNode& node) {
  constexpr std::size_t kMostRowsAtOnce = 256;
  const std::int64_t terms = node.source(0).width();
  const DotDesign design(node, node.source(0), adds_in_float32(node));
  const double roundoff = design.activations->name == "q8_1" ? kHalfRoundoff : design.operand_roundoff;
  Reference reference{.method = "the product in float64",
                      .precision = {&node.output.dtype(), terms, 2 * roundoff, design.text}};
  const double work = static_cast<double>(terms) * static_cast<double>(node.output.node().count());
  reference.elements = node.indices_to_verify(node.output.width(), work);
  std::vector<RowGroup> groups = groups_of(node);
  for (RowGroup& group : groups) {
    group.rows = mapped(node.indices_to_verify(std::ssize(group.rows), work),
                        [&](std::int64_t i) { return group.rows[i]; });
    reference.rows.insert(reference.rows.end(), group.rows.begin(), group.rows.end());
  }
  std::ranges::sort(reference.rows);
  reference.values.resize(reference.rows.size() * reference.elements.size());
  reference.allowance.resize(reference.values.size());
  if (std::ssize(reference.values) != node.output.node().count()) reference.basis = verify::Basis::Sampled;
  for (const auto& [first_weights, rows] : groups) {
    for (std::size_t first = 0; first < rows.size(); first += kMostRowsAtOnce) {
      multiply_rows(node, design, first_weights,
                    std::span(rows).subspan(first, std::min(kMostRowsAtOnce, rows.size() - first)),
                    reference);
    }
  }
  return reference;
}

}  // namespace tensorloupe::ggml
