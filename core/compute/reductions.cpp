#include <fmt/core.h>

#include <bit>

#include "core/compute/lanes.h"
#include "core/compute/operations.h"
#include "core/scan/engine/lines.h"
#include "core/scan/statistics/passes.h"

namespace tensorloupe::compute {
namespace {

bool picks_one(Reduction operation) {
  return operation == Reduction::Min || operation == Reduction::Max || operation == Reduction::Argmax;
}

// A line's elements are taken one by one in their order, so its result does not depend on the region.
template <class T>
class Reducer final : public Kernel {
 public:
  // The input's last axis is the one to reduce.
  Reducer(const Inputs& inputs, const Dtype& dtype, Reduction operation)
      : input_(inputs.front()), dtype_(dtype), operation_(operation), reader_(reader_of(input_)) {}

  void compute(const Region& region, std::byte* values) override {
    results_.assign(region.count, T{});
    positions_.assign(picks_one(operation_) ? region.count : 0, 0);
    const Axis axis = input_.axes().back();
    read_lines(input_, region.in(input_), axis, reader_, [&](const LineRun& run) { add(run); });
    if (operation_ == Reduction::Argmax) {
      std::ranges::copy(positions_, reinterpret_cast<std::int64_t*>(values));
      return;
    }
    if constexpr (std::is_same_v<T, Int128>) {
      for (std::int64_t i = 0; i < region.count && operation_ == Reduction::Mean; ++i)
        reinterpret_cast<double*>(values)[i] = static_cast<double>(Wide(results_[i]) / axis.length);
      if (operation_ == Reduction::Mean) return;
    } else {
      for (T& result : results_) {
        if (operation_ == Reduction::Mean) result /= static_cast<double>(axis.length);
        if (operation_ == Reduction::Norm) result = std::sqrt(std::real(result));
      }
    }
    store<T>(results_, dtype_, values);
  }

 private:
  void add(const LineRun& run) {
    const std::span<const T> values = as_lane(run.values, scratch_);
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

TensorView softmax(const TensorView& view, std::int64_t axis) {
  axis = checked_axis(axis, view.shape());
  require_order({view}, "softmax");
  TensorView real = view.dtype().kind == NumberKind::Real ? view : astype(view, dtype_named("float64"));
  if (view.element_count() == 0) return astype(real, dtype_named("float64"));
  const auto of_lines = [&](Reduction operation, const TensorView& input) {
    const TensorView result = reduce(operation, input, axis);
    Axes axes = result.axes();
    axes.insert(axes.begin() + axis, {1, 0});
    return result.with(result.address(), axes);
  };
  const TensorView powers = apply(Unary::Exp, apply(Binary::Subtract, real, of_lines(Reduction::Max, real)));
  return apply(Binary::Divide, powers, of_lines(Reduction::Sum, powers));
}

}  // namespace tensorloupe::compute
