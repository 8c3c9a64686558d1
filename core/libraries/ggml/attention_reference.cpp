// SOFT_MAX and FLASH_ATTN_EXT, which share their masks, slopes and sinks.
#include <Eigen/Core>
#include <algorithm>
#include <bit>

#include "core/libraries/ggml/dot_design.h"

namespace tensorloupe::ggml {
namespace {

using RowArray = Eigen::Array<double, 1, Eigen::Dynamic>;

// What a score may be off by, as a share of its size. A GPU's exp loses as much as its argument.
constexpr double kScoreRoundoff = 8 * kSingleRoundoff;

std::span<double> span_over(RowArray& row) { return {row.data(), static_cast<std::size_t>(row.size())}; }

// What is added to the scores of each row of `queries`, whose third axis has the heads.
class Biases {
 public:
  Biases(const ComputedNode& node, const Operand* mask, const Operand* sinks, std::int64_t width)
      : queries_(node.source(0)),
        mask_(mask),
        sinks_(sinks != nullptr ? sinks->values() : std::vector(queries_.length(2), -HUGE_VAL)),
        max_bias_(node.real_parameter(1)),
        row_(RowArray::Zero(mask != nullptr ? std::max(width, mask->width()) : width)) {}

  const RowArray& of(std::int64_t row) {
    if (mask_ == nullptr) return row_;
    mask_->read_row(mask_->row_for(queries_, row), span_over(row_));
    if (max_bias_ > 0) row_ *= slope_of(head_of(row));
    return row_;
  }

  // A score that takes its share and has no value.
  double sink_of(std::int64_t row) const { return sinks_.at(head_of(row)); }

 private:
  std::int64_t head_of(std::int64_t row) const { return row / queries_.length(1) % queries_.length(2); }

  // ALiBi's.
  double slope_of(std::int64_t head) const {
    const auto first = static_cast<double>(std::bit_floor<std::uint64_t>(queries_.length(2)));
    const auto number = static_cast<double>(head);
    return std::exp2(-max_bias_ / first * (number < first ? number + 1 : number - first + 0.5));
  }

  const Operand& queries_;
  const Operand* mask_;
  std::vector<double> sinks_;
  double max_bias_;
  RowArray row_;
};

// In place. Returns the greatest score.
double turn_into_shares(std::span<double> scores, double sink) {
  double greatest = sink;
  for (const double score : scores) greatest = std::max(greatest, score);
  double sum = std::exp(sink - greatest);
  for (double& score : scores) sum += score = std::exp(score - greatest);
  for (double& score : scores) score /= sum;
  return greatest;
}

// The keys or the values of one head. Most of a cache is masked, so each row is decoded at its first use.
class HeadRows {
 public:
  explicit HeadRows(const Operand& source) : source_(source), rows_(source.length(1)) {}

  void select(const Operand& queries, std::int64_t head, std::int64_t batch) {
    const std::int64_t first = source_.row_at(0, head * source_.length(2) / queries.length(2),
                                              batch * source_.length(3) / queries.length(3));
    if (std::exchange(first_, first) != first) std::ranges::fill(rows_, RowArray());
  }

  const RowArray& operator[](std::int64_t index) {
    RowArray& row = rows_[index];
    if (row.size() != 0) return row;
    row.resize(source_.width());
    source_.read_row(first_ + index, span_over(row));
    return row;
  }

 private:
  const Operand& source_;
  std::int64_t first_ = 0;
  std::vector<RowArray> rows_;
};

class Attention {
 public:
  explicit Attention(const ComputedNode& node)
      : design(node, node.source(1), node.parameter(3) != 0),
        has_half_sums(node.backend.is_device() || node.source(2).node().type == kFloat16Type),
        node_(node),
        biases_(node, node.optional_source(3), node.optional_source(4), node.source(1).length(1)),
        keys_(node.source(1)),
        values_(node.source(2)) {}

  void compute(std::int64_t query, std::int64_t head, std::int64_t batch, std::span<double> output,
               std::span<double> allowance) {
    const Operand& queries = node_.source(0);
    keys_.select(queries, head, batch);
    values_.select(queries, head, batch);
    find_shares(queries.row_at(query, head, batch));
    RowArray sum = RowArray::Zero(std::ssize(output));
    RowArray squares = sum;
    RowArray allowed = sum;
    double moved = 0;
    for (std::size_t i = 0; i < visible_.size(); ++i) {
      const RowArray& value = values_[visible_[i]];
      sum += shares_[i] * value;
      squares += (shares_[i] * value).square();
      allowed += shares_[i] * doubts_[i] * value.abs();
      moved += shares_[i] * doubts_[i];
    }
    allowed += moved * sum.abs();
    if (has_half_sums) allowed += half_sum_allowance(sum, squares);
    std::ranges::copy(sum, output.begin());
    std::ranges::copy(allowed, allowance.begin());
  }

  const DotDesign design;
  const bool has_half_sums;  // Of the values.

 private:
  void find_shares(std::int64_t row) {
    RowArray query(node_.source(0).width());
    RowArray variances(query.size());
    node_.source(0).read_row(row, span_over(query));
    design.find_variances(span_over(query), span_over(variances));
    const double scale = node_.real_parameter(0);
    const double cap = node_.real_parameter(2);
    const double roundoff = design.has_half_sums ? 4 * kHalfRoundoff : 2 * design.operand_roundoff;
    const RowArray& biases = biases_.of(row);
    visible_.clear();
    shares_.clear();
    doubts_.clear();
    for (std::int64_t i = 0; i < node_.source(1).length(1); ++i) {
      if (biases[i] == -HUGE_VAL) continue;
      const double score = scale * (keys_[i] * query).sum();
      const double deviation = std::abs(scale) * std::sqrt((keys_[i].square() * variances).sum());
      visible_.push_back(i);
      shares_.push_back((cap == 0 ? score : cap * std::tanh(score / cap)) + biases[i]);
      // Both a share and the total move, so each has less than the whole margin.
      doubts_.push_back((4 * deviation) + (roundoff * std::abs(score)) + design.operand_roundoff +
                        (kScoreRoundoff * (1 + std::abs(score) + std::abs(biases[i]) + cap)));
    }
    turn_into_shares(shares_, biases_.sink_of(row));
  }

  // Each addition rounds, and a term that is small beside the sum so far is lost whole.
  RowArray half_sum_allowance(const RowArray& sum, const RowArray& squares) {
    const RowArray size = (squares + sum.square()).sqrt();
    const RowArray least_kept = 2 * kHalfRoundoff * size;
    RowArray lost = RowArray::Zero(sum.size());
    for (std::size_t i = 0; i < visible_.size(); ++i) {
      const auto term = shares_[i] * values_[visible_[i]];
      lost += (term.abs() < least_kept).select(term, 0);
    }
    const double root = std::sqrt(static_cast<double>(visible_.size()));
    return lost.abs() + (root * ((kDeviations * kHalfSumDeviation * size) + kLeastHalf));
  }

  const ComputedNode& node_;
  Biases biases_;
  HeadRows keys_;
  HeadRows values_;

  // Of one query: the keys that are not masked, their shares, and by what part of itself each may be off.
  std::vector<std::int64_t> visible_;
  std::vector<double> shares_;
  std::vector<double> doubts_;
};

}  // namespace

Reference softmax_reference(const ComputedNode& node) {
  const std::int64_t width = node.output.width();
  Reference reference{.method = "the softmax in float64",
                      .precision = {&node.output.dtype(), width},
                      .values = node.source(0).values()};
  reference.allowance.resize(reference.values.size());
  Biases biases(node, node.optional_source(1), node.optional_source(2), width);
  for (std::int64_t row = 0; row < node.output.row_count(); ++row) {
    Eigen::Map<RowArray> values(&reference.values[row * width], width);
    const auto bias = biases.of(row).head(width);
    values *= node.real_parameter(0);
    const RowArray sizes = values.abs() + bias.abs();
    values += bias;
    const double greatest = turn_into_shares(std::span(values.data(), width), biases.sink_of(row));
    Eigen::Map<RowArray>(&reference.allowance[row * width], width) =
        (values > 0).select(kScoreRoundoff * values * (sizes + std::abs(greatest)), 0);
  }
  return reference;
}

// The output has the heads on its second axis, and the queries on its third.
Reference attention_reference(const ComputedNode& node) {
  const Operand& output = node.output;
  const std::int64_t key_count = node.source(1).length(1);
  Attention attention(node);
  const std::string_view text = !attention.has_half_sums ? attention.design.text
                                : attention.design.activations->block != nullptr
                                    ? "queries rounded to 8 bits, and values added in float16"
                                    : "rounded queries, and values added in float16";
  Reference reference{.method = "the attention in float64",
                      .precision = {&output.dtype(), key_count, 0, text}};
  const std::vector<std::int64_t> queries = node.indices_to_verify(
      output.length(2), static_cast<double>(key_count) * static_cast<double>(output.node().count()));
  if (std::ssize(queries) != output.length(2)) reference.basis = verify::Basis::Sampled;
  const std::int64_t heads = output.length(1);
  reference.rows.resize(output.length(3) * queries.size() * heads);
  reference.values.resize(reference.rows.size() * output.width());
  reference.allowance.resize(reference.values.size());
  for (std::int64_t batch = 0; batch < output.length(3); ++batch) {
    for (std::int64_t head = 0; head < heads; ++head) {
      for (std::int64_t i = 0; i < std::ssize(queries); ++i) {
        const std::int64_t place = (((batch * std::ssize(queries)) + i) * heads) + head;
        const auto part_of = [&](std::span<double> all) {
          return all.subspan(place * output.width(), output.width());
        };
        reference.rows[place] = output.row_at(head, queries[i], batch);
        attention.compute(queries[i], head, batch, part_of(reference.values), part_of(reference.allowance));
      }
    }
  }
  return reference;
}

}  // namespace tensorloupe::ggml
