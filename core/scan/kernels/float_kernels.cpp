// Highway compiles this file once for each instruction set.
#include "core/scan/kernels/plain_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/scan/kernels/float_kernels.cpp"
#include <hwy/foreach_target.h>

#include "core/scan/kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorloupe::kernels::HWY_NAMESPACE {
namespace {

// The values that one turn of the vector loop takes.
std::size_t turn_length() { return 4 * hn::Lanes(hn::ScalableTag<double>()); }

template <class T>
Sums finite_sums(std::span<const T> values, double origin) {
  const hn::ScalableTag<double> d;
  const std::size_t lanes = hn::Lanes(d);
  const auto step = [&](std::size_t at, auto& linear, auto& squares) HWY_ATTR {
    auto v = load_doubles(d, &values[at]);
    v = hn::IfThenElseZero(finite_lanes(d, v), hn::Sub(v, hn::Set(d, origin)));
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
  }
  const Sums head{total(d, hn::Add(hn::Add(linear0, linear1), hn::Add(linear2, linear3))),
                  total(d, hn::Add(hn::Add(squares0, squares1), hn::Add(squares2, squares3)))};
  return plain::sums_about(values.subspan(at), origin, head);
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

template <class T>
std::size_t first_outside(std::span<const T> values, Interval<T> interval) {
  const hn::ScalableTag<T> d;
  const auto within = [&](std::size_t at) HWY_ATTR {
    const auto v = hn::LoadU(d, &values[at]);
    return hn::And(hn::Ge(v, hn::Set(d, interval.low)), hn::Le(v, hn::Set(d, interval.high)));
  };
  std::size_t at = 0;
  for (; at + hn::Lanes(d) <= values.size(); at += hn::Lanes(d)) {
    if (!hn::AllTrue(d, within(at))) return at + hn::FindFirstTrue(d, hn::Not(within(at)));
  }
  while (at < values.size() && plain::is_within(values[at], interval)) ++at;
  return at;
}
constexpr auto& float_outside = first_outside<float>;
constexpr auto& double_outside = first_outside<double>;

// The compiler vectorises this loop by itself, for the instruction set at hand.
template <class Bits>
Bits greatest(std::span<const Bits> all, Bits turned, Bits kept) {
  Bits most = 0;
#pragma GCC unroll 4
  for (const Bits bits : all) most = std::max(most, static_cast<Bits>((bits ^ turned) & kept));
  return most;
}

template <class Bits>
std::uint64_t greatest_in(std::span<const std::byte> parts, std::uint64_t turned, std::uint64_t kept) {
  return greatest(std::span(reinterpret_cast<const Bits*>(parts.data()), parts.size() / sizeof(Bits)),
                  static_cast<Bits>(turned), static_cast<Bits>(kept));
}

std::uint64_t greatest_bits(std::int64_t width, std::span<const std::byte> parts, std::uint64_t turned,
                            std::uint64_t kept) {
  if (width <= 2)
    return (width == 1 ? greatest_in<std::uint8_t> : greatest_in<std::uint16_t>)(parts, turned, kept);
  return (width == 4 ? greatest_in<std::uint32_t> : greatest_in<std::uint64_t>)(parts, turned, kept);
}

template <class Bits>
std::pair<std::uint64_t, std::uint64_t> extremes_of(std::span<const std::byte> parts) {
  Bits least = std::numeric_limits<Bits>::max();
  Bits most = 0;
  std::make_signed_t<Bits> most_signed = -1;
#pragma GCC unroll 2
  for (const Bits bits :
       std::span(reinterpret_cast<const Bits*>(parts.data()), parts.size() / sizeof(Bits))) {
    least = std::min(least, bits);
    most = std::max(most, bits);
    most_signed = std::max(most_signed, static_cast<std::make_signed_t<Bits>>(bits));
  }
  return as_float_extremes(least, most, most_signed);
}

std::pair<std::uint64_t, std::uint64_t> extremes(std::int64_t width, std::span<const std::byte> parts) {
  if (width <= 2) return (width == 1 ? extremes_of<std::uint8_t> : extremes_of<std::uint16_t>)(parts);
  return (width == 4 ? extremes_of<std::uint32_t> : extremes_of<std::uint64_t>)(parts);
}

// Highway dispatches by a plain name.
constexpr auto& sum_floats = finite_sums<float>;
constexpr auto& sum_doubles = finite_sums<double>;
constexpr auto& count_floats = count_in<float>;
constexpr auto& count_doubles = count_in<double>;
constexpr auto& find_float = find_in<float>;
constexpr auto& find_double = find_in<double>;

}  // namespace
}  // namespace tensorloupe::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorloupe::kernels {

HWY_EXPORT(sum_floats);
HWY_EXPORT(sum_doubles);
HWY_EXPORT(count_floats);
HWY_EXPORT(count_doubles);
HWY_EXPORT(find_float);
HWY_EXPORT(find_double);
HWY_EXPORT(greatest_bits);
HWY_EXPORT(extremes);

std::pair<std::uint64_t, std::uint64_t> extreme_bits(std::int64_t width, std::span<const std::byte> parts) {
  return HWY_DYNAMIC_DISPATCH(extremes)(width, parts);
}

std::uint64_t greatest_magnitude_bits(const FloatFormat& format, std::int64_t width,
                                      std::span<const std::byte> parts) {
  return HWY_DYNAMIC_DISPATCH(greatest_bits)(width, parts, 0, format.sign_bit() - 1);
}

// A NaN in the place of -0 is the greatest byte, once all bits but the sign are turned.
bool is_all_finite(const FloatFormat& format, std::int64_t width, std::span<const std::byte> parts) {
  return format.specials == FloatFormat::Specials::NanAtNegativeZero
             ? HWY_DYNAMIC_DISPATCH(greatest_bits)(width, parts, format.sign_bit() - 1, UINT8_MAX) !=
                   UINT8_MAX
             : greatest_magnitude_bits(format, width, parts) <= format.largest_finite();
}

Sums sums_about(std::span<const float> values, double origin) {
  return HWY_DYNAMIC_DISPATCH(sum_floats)(values, origin);
}
Sums sums_about(std::span<const double> values, double origin) {
  return HWY_DYNAMIC_DISPATCH(sum_doubles)(values, origin);
}

HWY_EXPORT(float_outside);
HWY_EXPORT(double_outside);

std::size_t find_outside(std::span<const float> values, Interval<float> interval) {
  return HWY_DYNAMIC_DISPATCH(float_outside)(values, interval);
}
std::size_t find_outside(std::span<const double> values, Interval<double> interval) {
  return HWY_DYNAMIC_DISPATCH(double_outside)(values, interval);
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
