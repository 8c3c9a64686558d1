// Highway compiles this file once for each instruction set.
#include "core/scan/plain_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/scan/sweep_kernels.cpp"
#include <hwy/foreach_target.h>

#include "core/scan/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorloupe::kernels::HWY_NAMESPACE {
namespace {

// The values that one turn of the vector loop takes.
std::size_t turn_length() { return 4 * hn::Lanes(hn::ScalableTag<double>()); }

// Without kMasked, the origin is 0 and a value that is not finite may spoil the result. `each_turn(at)` runs
// inside the vector loop, where it can use the execution units that the sums leave idle.
template <bool kMasked, class T, class EachTurn>
HWY_INLINE Sums sums_of(std::span<const T> values, double origin, const EachTurn& each_turn) {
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
  for (; at + turn_length() <= values.size(); at += turn_length()) {
    step(at, linear0, squares0);
    step(at + lanes, linear1, squares1);
    step(at + (2 * lanes), linear2, squares2);
    step(at + (3 * lanes), linear3, squares3);
    each_turn(at);
  }
  const Sums head{total(d, hn::Add(hn::Add(linear0, linear1), hn::Add(linear2, linear3))),
                  total(d, hn::Add(hn::Add(squares0, squares1), hn::Add(squares2, squares3)))};
  return plain::sums_about(values.subspan(at), origin, head);
}

// Without kMasked, the result holds only if its sum of squares is finite.
template <bool kMasked, class T>
Sweep sweep_of(std::span<const T> values) {
  const hn::ScalableTag<T> d;
  const hn::RebindToSigned<decltype(d)> di;
  const auto highest = hn::Set(d, std::numeric_limits<T>::infinity());
  const auto lowest = hn::Neg(highest);
  auto min = highest;
  auto max = lowest;
  auto zeros = hn::Zero(di);
  auto numbers = zeros;
  auto posinf = zeros;
  auto neginf = zeros;
  const Sums sums = sums_of<kMasked>(values, 0, [&](std::size_t first) HWY_ATTR {
    for (std::size_t offset = 0; offset < turn_length(); offset += hn::Lanes(d)) {
      const auto v = hn::LoadU(d, &values[first + offset]);
      count_lanes(d, hn::Eq(v, hn::Zero(d)), zeros);
      if constexpr (kMasked) {
        count_lanes(d, hn::Eq(v, v), numbers);
        count_lanes(d, hn::Eq(v, highest), posinf);
        count_lanes(d, hn::Eq(v, lowest), neginf);
      }
      min = hn::Min(min, kMasked ? hn::IfThenElse(finite_lanes(d, v), v, highest) : v);
      max = hn::Max(max, kMasked ? hn::IfThenElse(finite_lanes(d, v), v, lowest) : v);
    }
  });
  const std::size_t done = values.size() - (values.size() % turn_length());
  Bounds head{.min = hn::GetLane(hn::MinOfLanes(d, min)),
              .max = hn::GetLane(hn::MaxOfLanes(d, max)),
              .zeros = total(di, zeros),
              .nan = kMasked ? static_cast<std::int64_t>(done) - total(di, numbers) : 0,
              .posinf = total(di, posinf),
              .neginf = total(di, neginf)};
  // Highway's emulated reduction stops at the largest finite value.
  if (head.min > head.max) head.max = -(head.min = HUGE_VAL);
  return {plain::bounds(values.subspan(done), head), sums};
}

// Most chunks are healthy, and the sum of squares proves it for free: a NaN or an infinity would end up
// there. Only the others pay for masks.
template <class T>
Sweep checked_sweep(std::span<const T> values) {
  const Sweep quick = sweep_of<false>(values);
  return std::isfinite(quick.sums.squares) ? quick : sweep_of<true>(values);
}

template <class T>
Sums finite_sums(std::span<const T> values, double origin) {
  return sums_of<true>(values, origin, [](std::size_t) {});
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

template <class T>
std::int64_t count_in(std::span<const T> values, Interval<T> interval) {
  const hn::ScalableTag<T> d;
  const hn::RebindToSigned<decltype(d)> di;
  const auto sign = hn::Set(d, interval.of_magnitude ? T{-0.0} : T{0});
  auto counts = hn::Zero(di);
  std::size_t at = 0;
  for (; at + hn::Lanes(d) <= values.size(); at += hn::Lanes(d)) {
    const auto v = hn::AndNot(sign, hn::LoadU(d, &values[at]));
    count_lanes(d, hn::And(hn::Ge(v, hn::Set(d, interval.low)), hn::Le(v, hn::Set(d, interval.high))),
                counts);
  }
  std::int64_t count = total(di, counts);
  for (; at < values.size(); ++at) count += plain::is_within(values[at], interval) ? 1 : 0;
  return count;
}

// Highway dispatches to functions, not to templates.
Sweep sweep_floats(std::span<const float> values) { return checked_sweep(values); }
Sweep sweep_doubles(std::span<const double> values) { return checked_sweep(values); }
Sums sum_floats(std::span<const float> values, double origin) { return finite_sums(values, origin); }
Sums sum_doubles(std::span<const double> values, double origin) { return finite_sums(values, origin); }
std::int64_t count_floats(std::span<const float> values, Interval<float> interval) {
  return count_in(values, interval);
}
std::int64_t count_doubles(std::span<const double> values, Interval<double> interval) {
  return count_in(values, interval);
}
std::size_t find_float(std::span<const float> values, float wanted) { return find_in(values, wanted); }
std::size_t find_double(std::span<const double> values, double wanted) { return find_in(values, wanted); }

}  // namespace
}  // namespace tensorloupe::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorloupe::kernels {

HWY_EXPORT(sweep_floats);
HWY_EXPORT(sweep_doubles);
HWY_EXPORT(sum_floats);
HWY_EXPORT(sum_doubles);
HWY_EXPORT(count_floats);
HWY_EXPORT(count_doubles);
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

std::int64_t count_within(std::span<const float> values, Interval<float> interval) {
  return HWY_DYNAMIC_DISPATCH(count_floats)(values, interval);
}
std::int64_t count_within(std::span<const double> values, Interval<double> interval) {
  return HWY_DYNAMIC_DISPATCH(count_doubles)(values, interval);
}

std::size_t find(std::span<const float> values, float wanted) {
  return HWY_DYNAMIC_DISPATCH(find_float)(values, wanted);
}
std::size_t find(std::span<const double> values, double wanted) {
  return HWY_DYNAMIC_DISPATCH(find_double)(values, wanted);
}

}  // namespace tensorloupe::kernels
#endif
