#include "core/compute/reductions.h"

#include <fmt/core.h>

#include <bit>
#include <numeric>

#include "core/compute/lanes.h"
#include "core/compute/operations.h"
#include "core/compute/sparse_results.h"
#include "core/scan/engine/lines.h"
#include "core/scan/kernels/math_kernels.h"
#include "core/scan/statistics/passes.h"

namespace tensorloupe::compute {
namespace {

// The order in which a line's elements are added follows from the input alone, and not from the region.
template <class T>
class Reducer final : public Kernel {
 public:
  // The input's last axis is the one to reduce.
  Reducer(const Inputs& inputs, const Dtype& dtype, Reduction operation)
      : input_(inputs.front()),
        dtype_(dtype),
        operation_(operation),
        reader_(reader_of(input_)),
        has_long_runs_(input_.axes().back().length >= 128 && is_last_axis_fastest(input_)) {}

  void compute(const Region& region, std::byte* values) override {
    results_.assign(region.count, T{});
    positions_.assign(picks_one(operation_) ? region.count : 0, 0);
    const Axis axis = input_.axes().back();
    read_lines(input_, region.in(input_), axis, reader_, [&](const LineRun& run) { add(run); });
    if (operation_ == Reduction::Argmax) {
      std::ranges::copy(positions_, reinterpret_cast<std::int64_t*>(values));
      return;
    }
    store_sums<T>(operation_, results_, axis.length, dtype_, values);
  }

 private:
  void add(const LineRun& run) {
    const std::span<const T> values = as_lane(run.values, scratch_);
    if constexpr (std::is_same_v<T, double>) {
      if (!picks_one(operation_) && has_long_runs_) return sum_along(run, values);
      if (picks_one(operation_) && run.is_across && run.position != 0) {
        return kernels::keep_best(values, operation_ != Reduction::Min, run.position, &results_[run.line],
                                  &positions_[run.line]);
      }
      if (picks_one(operation_) && !run.is_across && values.size() > kernels::kPartialSums)
        return pick_along(run, values);
    }
    if constexpr (!std::is_same_v<T, Complex>) {
      if (picks_one(operation_))
        return operation_ == Reduction::Min ? pick(run, values, std::less())
                                            : pick(run, values, std::greater());
    }
    if constexpr (!std::is_same_v<T, Int128>) {
      if (operation_ == Reduction::Norm) return sum(run, values, [](T x) { return std::norm(x); });
    }
    sum(run, values, std::identity());
  }

  void sum_along(const LineRun& run, std::span<const double> values) {
    if (run.position == 0) partial_sums_.fill(0);
    kernels::add_to_sums(values, run.position, operation_ == Reduction::Norm, partial_sums_);
    if (run.position + std::ssize(values) == input_.axes().back().length)
      results_[run.line] = std::accumulate(partial_sums_.begin(), partial_sums_.end(), 0.0);
  }

  void pick_along(const LineRun& run, std::span<const double> values) {
    const auto [low_bits, high_bits] = kernels::extreme_bits(sizeof(double), std::as_bytes(values));
    const auto low = std::bit_cast<double>(low_bits);
    const auto high = std::bit_cast<double>(high_bits);
    const bool is_max = operation_ != Reduction::Min;
    const double best = std::isnan(low) || (!is_max && !std::isnan(high)) ? low : high;
    const double held = results_[run.line];
    if (run.position != 0 && (std::isnan(held) || (is_max ? best <= held : best >= held))) return;
    const std::size_t at = kernels::find(values, best);
    results_[run.line] = values[at];
    positions_[run.line] = run.position + static_cast<std::int64_t>(at);
  }

  template <class Term>
  void sum(const LineRun& run, std::span<const T> values, const Term& term) {
    T* const results = &results_[run.line];
    if (run.is_across) {
      for (std::size_t i = 0; i < values.size(); ++i) results[i] += term(values[i]);
      return;
    }
    T total = *results;
    for (const T value : values) total += term(value);
    *results = total;
  }

  // As in NumPy, the first NaN wins.
  template <class Beats>
  void pick(const LineRun& run, std::span<const T> values, const Beats& beats) {
    for (std::int64_t i = 0; i < std::ssize(values); ++i) {
      const std::int64_t line = run.line + (run.is_across ? i : 0);
      const std::int64_t position = run.position + (run.is_across ? 0 : i);
      T& best = results_[line];
      if (position != 0 && !beats(values[i], best) && (!has_nan(values[i]) || has_nan(best))) continue;
      best = values[i];
      positions_[line] = position;
    }
  }

  const TensorView& input_;
  const Dtype& dtype_;
  Reduction operation_;
  BlockReader reader_;
  bool has_long_runs_;  // Then a line's elements come before those of the next.
  kernels::PartialSums partial_sums_{};
  std::vector<T> scratch_;
  std::vector<T> results_;
  std::vector<std::int64_t> positions_;
};

const Dtype& dtype_of(Reduction operation, const TensorView& view) {
  const NumberKind kind = view.dtype().kind;
  if (operation == Reduction::Argmax) return dtype_named("int64");
  if (operation == Reduction::Norm) return dtype_named("float64");
  if (operation == Reduction::Mean) return real_dtype({view});
  return picks_one(operation) && kind == NumberKind::Bool ? view.dtype() : result_dtype({view});
}

void check_input(Reduction operation, const TensorView& view, std::int64_t length) {
  require_numbers(view);
  if (!picks_one(operation)) return;
  require_order({view}, "min, max or argmax");
  if (length != 0) return;
  throw Error(ErrorKind::Usage,
              fmt::format("there is no element to pick, as the shape is {}", list_text(view.shape())),
              "reduce an axis that is not empty");
}

// The first element that is the least or the greatest, where a NaN is both.
Element extreme(const Tally& tally, bool is_min) {
  if (tally.first_nan) return {std::nan(""), *tally.first_nan};
  const double infinity = is_min ? -HUGE_VAL : HUGE_VAL;
  if (const auto first = is_min ? tally.first_neginf : tally.first_posinf) return {infinity, *first};
  return (is_min ? tally.min : tally.max).value_or(Element{-infinity, 0});
}

Scalar from_tally(Reduction operation, const Tally& tally, const Dtype& input, const Dtype& result) {
  if (operation == Reduction::Argmax) return extreme(tally, false).index;
  if (picks_one(operation)) return extreme(tally, operation == Reduction::Min).value;
  if (tally.nan != 0) return std::nan("");
  if (operation == Reduction::Norm) return tally.finite() == tally.count ? tally.l2() : HUGE_VAL;
  if (tally.finite() != tally.count)
    return (tally.posinf != 0 ? HUGE_VAL : 0) - (tally.neginf != 0 ? HUGE_VAL : 0);
  if (operation == Reduction::Mean) return tally.mean(input).value_or(std::nan(""));
  const Int128 highest = result.kind == NumberKind::Signed ? Int128{INT64_MAX} : Int128{UINT64_MAX};
  if (input.is_integer() && (tally.integer_sum < INT64_MIN || tally.integer_sum > highest))
    throw integer_overflow();
  return tally.sum(input);
}

}  // namespace

TensorView reduce(Reduction operation, const TensorView& view, std::int64_t axis) {
  axis = checked_axis(axis, view.shape());
  const Axis along = view.axes()[axis];
  check_input(operation, view, along.length);
  Axes axes = view.axes();
  axes.erase(axes.begin() + axis);
  const Shape shape = shape_of(axes);
  const Dtype& dtype = dtype_of(operation, view);
  if (view.element_count() == 0) {
    const double nothing = operation == Reduction::Mean ? std::nan("") : 0;
    return filled(dtype.kind == NumberKind::Complex ? Scalar(Complex(nothing, nothing)) : nothing, dtype,
                  shape);
  }
  const std::int64_t block_elements = lines_per_block(axes, along);
  axes.push_back(along);
  const int growth =
      picks_one(operation) ? 0 : static_cast<int>(std::bit_width(static_cast<std::uint64_t>(along.length)));
  const Lane lane =
      lane_for({view}, operation == Reduction::Norm ? 0 : magnitude_bits(view.dtype()) + growth);
  if (const auto sparse = sparse_reduction(operation, view.with(view.address(), axes), dtype, lane))
    return *sparse;
  Recipe recipe{
      {view.with(view.address(), axes)},
      &dtype,
      shape,
      [=, &dtype](const Inputs& inputs) { return kernel_in<Reducer>(lane, inputs, dtype, operation); },
      [along](const Inputs& inputs, double count) {
        return steps_to_read(inputs.front(), count * static_cast<double>(along.length));
      }};
  follow_inputs(recipe);
  recipe.block_elements = block_elements;
  return computed(std::move(recipe));
}

TensorView reduce_all(Reduction operation, const TensorView& view, Job& job) {
  check_input(operation, view, view.element_count());
  // A tally leaves out both parts of a complex value if one is not finite.
  if (view.dtype().kind == NumberKind::Complex)
    return local_copy(reduce(operation, reshape(view, {-1}), 0), job);
  const Dtype& dtype = dtype_of(operation, view);
  return filled(from_tally(operation, tally_of(view, job), view.dtype(), dtype), dtype, {});
}

}  // namespace tensorloupe::compute
