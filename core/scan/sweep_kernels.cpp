// Highway compiles this file once for each instruction set.
#include "core/scan/plain_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/scan/sweep_kernels.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tensorloupe::kernels::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <class D>
auto finite_lanes(D d, hn::Vec<D> v) {
  return hn::Lt(hn::Abs(v), hn::Set(d, std::numeric_limits<hn::TFromD<D>>::infinity()));
}

// A true lane is all ones, which is -1. Counting in a vector spares a move to a scalar register each time.
template <class D, class Counts>
void count_lanes(D d, hn::Mask<D> mask, Counts& counts) {
  counts = hn::Sub(counts, hn::BitCast(hn::RebindToSigned<D>(), hn::VecFromMask(d, mask)));
}

template <class D>
auto total(D d, hn::Vec<D> v) {
  return hn::GetLane(hn::SumOfLanes(d, v));
}

// How many of `count` values the vector loops take, leaving the rest to a plain one. It is the same for
// both loops, because the sums vouch for the values that the bounds then read without masks.
inline std::size_t vector_part(std::size_t count) {
  return count - (count % (4 * hn::Lanes(hn::ScalableTag<double>())));
}

// Without kMasked, every value must be finite.
template <bool kMasked, class T>
Bounds bounds_of(std::span<const T> values) {
  const hn::ScalableTag<T> d;
  const hn::RebindToSigned<decltype(d)> di;
  const std::size_t lanes = hn::Lanes(d);
  const auto highest = hn::Set(d, std::numeric_limits<T>::infinity());
  const auto lowest = hn::Neg(highest);
  auto zeros = hn::Zero(di);
  auto numbers = zeros;
  auto posinf = zeros;
  auto neginf = zeros;
  const auto step = [&](std::size_t at, auto& min, auto& max) HWY_ATTR {
    const auto v = hn::LoadU(d, &values[at]);
    count_lanes(d, hn::Eq(v, hn::Zero(d)), zeros);
    if constexpr (kMasked) {
      count_lanes(d, hn::Eq(v, v), numbers);
      count_lanes(d, hn::Eq(v, highest), posinf);
      count_lanes(d, hn::Eq(v, lowest), neginf);
      min = hn::Min(min, hn::IfThenElse(finite_lanes(d, v), v, highest));
      max = hn::Max(max, hn::IfThenElse(finite_lanes(d, v), v, lowest));
    } else {
      min = hn::Min(min, v);
      max = hn::Max(max, v);
    }
  };

  // Two chains each, because a min or a max takes longer than the gap between two of them.
  auto min0 = highest;
  auto min1 = highest;
  auto max0 = lowest;
  auto max1 = lowest;
  std::size_t at = 0;
  for (const std::size_t end = vector_part(values.size()); at < end; at += 2 * lanes) {
    step(at, min0, max0);
    step(at + lanes, min1, max1);
  }
  const Bounds head{.min = hn::GetLane(hn::MinOfLanes(d, hn::Min(min0, min1))),
                    .max = hn::GetLane(hn::MaxOfLanes(d, hn::Max(max0, max1))),
                    .zeros = total(di, zeros),
                    .nan = kMasked ? static_cast<std::int64_t>(at) - total(di, numbers) : 0,
                    .posinf = total(di, posinf),
                    .neginf = total(di, neginf)};
  return plain::bounds(values.subspan(at), head);
}

template <class D>
auto load_doubles(D d, const double* values) {
  return hn::LoadU(d, values);
}

template <class D>
auto load_doubles(D d, const float* values) {
  return hn::PromoteTo(d, hn::LoadU(hn::Rebind<float, D>(), values));
}

// Without kMasked, the origin is 0 and a value that is not finite may spoil the result.
template <bool kMasked, class T>
Sums sums_of(std::span<const T> values, double origin) {
  const hn::ScalableTag<double> d;
  const std::size_t lanes = hn::Lanes(d);
  const auto step = [&](std::size_t at, auto& linear, auto& squares) HWY_ATTR {
    auto v = load_doubles(d, &values[at]);
    if constexpr (kMasked) v = hn::IfThenElseZero(finite_lanes(d, v), hn::Sub(v, hn::Set(d, origin)));
    linear = hn::Add(linear, v);
    squares = hn::MulAdd(v, v, squares);
  };

  // Four chains each hide the latency of a fused multiply-add, and shorten the runs that collect rounding.
  auto linear0 = hn::Zero(d);
  auto linear1 = linear0;
  auto linear2 = linear0;
  auto linear3 = linear0;
  auto squares0 = linear0;
  auto squares1 = linear0;
  auto squares2 = linear0;
  auto squares3 = linear0;
  std::size_t at = 0;
  for (const std::size_t end = vector_part(values.size()); at < end; at += 4 * lanes) {
    step(at, linear0, squares0);
    step(at + lanes, linear1, squares1);
    step(at + (2 * lanes), linear2, squares2);
    step(at + (3 * lanes), linear3, squares3);
  }
  const Sums head{total(d, hn::Add(hn::Add(linear0, linear1), hn::Add(linear2, linear3))),
                  total(d, hn::Add(hn::Add(squares0, squares1), hn::Add(squares2, squares3)))};
  return plain::sums_about(values.subspan(at), origin, head);
}

// Most chunks are healthy, and the sum of squares proves it for free: a NaN or an infinity would end up
// there. Only the others pay for masks.
template <class T>
Sweep sweep_of(std::span<const T> values) {
  const Sums sums = sums_of<false>(values, 0);
  if (std::isfinite(sums.squares)) return {bounds_of<false>(values), sums};
  return {bounds_of<true>(values), sums_of<true>(values, 0)};
}

template <class T>
std::size_t find_in(std::span<const T> values, T wanted) {
  const hn::ScalableTag<T> d;
  const std::size_t lanes = hn::Lanes(d);
  const bool nan = std::isnan(wanted);
  std::size_t at = 0;
  for (; at + lanes <= values.size(); at += lanes) {
    const auto v = hn::LoadU(d, &values[at]);
    if (nan ? !hn::AllTrue(d, hn::Eq(v, v)) : !hn::AllFalse(d, hn::Eq(v, hn::Set(d, wanted)))) break;
  }
  return at + plain::find(values.subspan(at), wanted);
}

// Highway dispatches to functions, not to templates.
Sweep sweep_floats(std::span<const float> values) { return sweep_of(values); }
Sweep sweep_doubles(std::span<const double> values) { return sweep_of(values); }
Sums sum_floats(std::span<const float> values, double origin) { return sums_of<true>(values, origin); }
Sums sum_doubles(std::span<const double> values, double origin) { return sums_of<true>(values, origin); }
std::size_t find_float(std::span<const float> values, float wanted) { return find_in(values, wanted); }
std::size_t find_double(std::span<const double> values, double wanted) { return find_in(values, wanted); }

}  // namespace tensorloupe::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorloupe::kernels {

HWY_EXPORT(sweep_floats);
HWY_EXPORT(sweep_doubles);
HWY_EXPORT(sum_floats);
HWY_EXPORT(sum_doubles);
HWY_EXPORT(find_float);
HWY_EXPORT(find_double);

Sweep sweep(std::span<const float> values) { return HWY_DYNAMIC_DISPATCH(sweep_floats)(values); }
Sweep sweep(std::span<const double> values) { return HWY_DYNAMIC_DISPATCH(sweep_doubles)(values); }

Sums sums_about(std::span<const float> values, double origin) {
  return HWY_DYNAMIC_DISPATCH(sum_floats)(values, origin);
}
Sums sums_about(std::span<const double> values, double origin) {
  return HWY_DYNAMIC_DISPATCH(sum_doubles)(values, origin);
}

std::size_t find(std::span<const float> values, float wanted) {
  return HWY_DYNAMIC_DISPATCH(find_float)(values, wanted);
}
std::size_t find(std::span<const double> values, double wanted) {
  return HWY_DYNAMIC_DISPATCH(find_double)(values, wanted);
}

}  // namespace tensorloupe::kernels
#endif
