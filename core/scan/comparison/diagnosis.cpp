#include "core/scan/comparison/diagnosis.h"

#include <algorithm>

#include "core/tensor/layout.h"

namespace tensorloupe {
namespace {

// Longer than 1. There are 120 orders of five.
constexpr std::size_t kMaxPermutedAxes = 5;

Shape long_axes(const TensorView& view) {
  Shape numbers;
  for (std::int64_t axis = 0; axis < view.rank(); ++axis) {
    if (view.axes()[axis].length != 1) numbers.push_back(axis);
  }
  return numbers;
}

// Up to three indices of each of the last few axes.
TensorView sample_of(const TensorView& view) {
  Axes axes = view.axes();
  int long_ones = 0;
  for (std::size_t i = axes.size(); i-- > 0;) {
    Axis& axis = axes[i];
    if (axis.length > 1 && ++long_ones > 4) axis.length = 1;
    if (axis.length > 3) axis = {3, (axis.length - 1) / 2 * axis.byte_stride};
  }
  return view.with(view.address(), axes);
}

class PatternFinder {
 public:
  PatternFinder(TensorView actual, TensorView expected, Tolerance tolerance, Job& job)
      : actual_(std::move(actual)), expected_(std::move(expected)), tolerance_(tolerance), job_(job) {}

  std::optional<Pattern> permutation() {
    const std::int64_t rank = std::max(actual_.rank(), expected_.rank());
    const TensorView actual = with_rank(actual_, rank);
    const TensorView expected = with_rank(expected_, rank);
    Shape order = long_axes(expected);
    if (order.size() > kMaxPermutedAxes || order.size() != long_axes(actual).size() ||
        actual.element_count() == 0)
      return std::nullopt;
    while (std::ranges::next_permutation(order).found) {
      const Shape axes = with_short_axes(order, actual, expected);
      const TensorView turned = permuted(expected, axes);
      if (turned.shape() == actual.shape()) {
        if (are_close(actual, turned)) return pattern::Permuted{axes};
      } else if (actual.shape() == expected.shape()) {
        if (actual.is_contiguous(Order::C) && are_close(reshaped(actual, turned.shape()), turned))
          return pattern::Misordered{axes, true};
        if (expected.is_contiguous(Order::C) &&
            are_close(permuted(actual, axes), reshaped(expected, turned.shape())))
          return pattern::Misordered{axes, false};
      }
    }
    return std::nullopt;
  }

  std::optional<Pattern> factor(const Discrepancy& found) {
    if (found.expected_squares == 0 || found.mismatches.count < 2) return std::nullopt;
    const auto factor = static_cast<double>(found.products / found.expected_squares);
    const bool is_noise =
        std::abs(factor - 1) <= 2 * tolerance_.rtol || (factor == 0 && found.actual_squares != 0);
    // Against a small multiple, the whole `atol` would pass anything. The factor itself is rounded.
    const Tolerance scaled{std::max(tolerance_.rtol, 1e-12),
                           tolerance_.atol * std::min(std::abs(factor), 1.0)};
    if (is_noise || !std::isfinite(factor) || !are_close(actual_, expected_, scaled, factor))
      return std::nullopt;
    return pattern::Scaled{factor};
  }

  std::optional<Pattern> shift() {
    for (std::int64_t axis = actual_.rank(); axis-- > 0;) {
      const std::int64_t kept = actual_.axes()[axis].length - 1;
      if (kept < 1 || actual_.element_count() / (kept + 1) * kept < 2) continue;
      for (const std::int64_t start : {1, 0}) {
        const TensorView part = narrowed(actual_, axis, start, kept);
        // Where the part is close without the shift too, the values hardly change along the axis.
        if (are_close(part, narrowed(expected_, axis, 1 - start, kept)) &&
            !are_close(part, narrowed(expected_, axis, start, kept)))
          return pattern::Shifted{axis, (2 * start) - 1};
      }
    }
    return std::nullopt;
  }

  // Such an L touches every row and every column, so no single axis shows it.
  std::optional<Pattern> edges(const Discrepancy& found) {
    const std::int64_t rank = actual_.rank();
    if (rank < 2) return std::nullopt;
    const std::int64_t rows = actual_.axes()[rank - 2].length;
    const std::int64_t columns = actual_.axes()[rank - 1].length;
    std::optional<Pattern> narrowest;
    for (std::int64_t tile = 4; tile < std::min(rows, columns) && !narrowest; tile *= 2) {
      const pattern::Edges edges{rows / tile * tile, columns / tile * tile, tile};
      const std::int64_t outside =
          actual_.element_count() / rows / columns * ((rows * columns) - (edges.row * edges.column));
      if (edges.row == rows || edges.column == columns || found.mismatches.count > outside ||
          found.mismatches.count < outside / 2)
        continue;
      const auto inside = [&](const TensorView& view) {
        return narrowed(narrowed(view, rank - 2, 0, edges.row), rank - 1, 0, edges.column);
      };
      if (are_close(inside(actual_), inside(expected_))) narrowest = edges;
    }
    return narrowest;
  }

 private:
  // `order` lists the reference's long axes. Its others go where the tensor has a length of 1.
  static Shape with_short_axes(const Shape& order, const TensorView& actual, const TensorView& expected) {
    Shape axes;
    auto next_long = order.begin();
    std::int64_t next_short = 0;
    for (const Axis& axis : actual.axes()) {
      while (axis.length == 1 && expected.axes()[next_short].length != 1) ++next_short;
      axes.push_back(axis.length == 1 ? next_short++ : *next_long++);
    }
    return axes;
  }

  // A wrong guess nearly always fails on a few elements, which spares a block of each side.
  bool are_close(const TensorView& left, const TensorView& right, Tolerance tolerance, double scale) {
    return all_close(sample_of(left), sample_of(right), tolerance, job_, scale) &&
           all_close(left, right, tolerance, job_, scale);
  }
  bool are_close(const TensorView& left, const TensorView& right) {
    return are_close(left, right, tolerance_, 1);
  }

  TensorView actual_;
  TensorView expected_;
  Tolerance tolerance_;
  Job& job_;
};

}  // namespace

Diagnosis diagnose(const TensorView& actual, const TensorView& expected, Tolerance tolerance, Job& job) {
  require_numbers(actual);
  require_numbers(expected);
  Diagnosis result{tolerance};
  const std::optional<TensorView> aligned = with_unit_axes(expected, actual.shape());
  if (aligned) result.comparison = compare(actual, *aligned, tolerance, job);
  add_patterns(result, actual, expected, job);
  return result;
}

void add_patterns(Diagnosis& diagnosis, const TensorView& actual, const TensorView& expected, Job& job) {
  if (diagnosis.is_close()) return;
  PatternFinder finder(actual, with_unit_axes(expected, actual.shape()).value_or(expected),
                       diagnosis.tolerance, job);
  std::optional<Pattern> found = finder.permutation();
  if (diagnosis.comparison) {
    const Comparison& comparison = *diagnosis.comparison;
    if (!found) found = finder.factor(comparison.discrepancy);
    if (!found) found = finder.shift();
    if (!found && comparison.confinements.empty()) found = finder.edges(comparison.discrepancy);
    if (!found) diagnosis.patterns.assign(comparison.confinements.begin(), comparison.confinements.end());
  }
  if (found) diagnosis.patterns = {*found};
}

}  // namespace tensorloupe
