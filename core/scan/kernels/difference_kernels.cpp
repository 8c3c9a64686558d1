// Highway compiles this file once for each instruction set.
#include <bit>

#include "core/scan/kernels/plain_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/scan/kernels/difference_kernels.cpp"
#include <hwy/foreach_target.h>

#include "core/scan/kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorloupe::kernels::HWY_NAMESPACE {
namespace {

// One chain for each sum is enough: there are eight of them, so their latencies hide each other.
template <class T>
Differences differences_of(const T* actual, const T* expected, std::span<std::uint64_t> marks,
                           Tolerance tolerance, double known_rel) {
  const hn::CappedTag<double, 8> d;  // So that a mask fits in a byte.
  const auto rtol = hn::Set(d, tolerance.rtol);
  const auto atol = hn::Set(d, tolerance.atol);
  auto errors = hn::Zero(d);
  auto error_squares = errors;
  auto actual_squares = errors;
  auto expected_squares = errors;
  auto products = errors;
  auto max_abs = errors;
  auto max_rel = errors;
  const auto margin = hn::Set(d, 1 - 0x1p-40);
  auto near_rel = hn::Mul(hn::Set(d, known_rel), margin);
  auto worst = errors;
  std::size_t at = 0;
  for (std::uint64_t& word : marks) {
    std::uint64_t bits = 0;
    for (std::size_t bit = 0; bit < 64; bit += hn::Lanes(d)) {
      const auto a = load_doubles(d, actual + at + bit);
      const auto b = load_doubles(d, expected + at + bit);
      const auto error = hn::Abs(hn::Sub(a, b));
      const auto size = hn::Abs(b);
      const auto is_far = hn::Gt(error, hn::MulAdd(rtol, size, atol));
      errors = hn::Add(errors, error);
      error_squares = hn::MulAdd(error, error, error_squares);
      actual_squares = hn::MulAdd(a, a, actual_squares);
      expected_squares = hn::MulAdd(b, b, expected_squares);
      products = hn::MulAdd(a, b, products);
      max_abs = hn::Max(max_abs, error);
      // A division takes as long as all the rest, so it waits until a pair comes near the greatest ratio so
      // far.
      if (HWY_UNLIKELY(!hn::AllFalse(d, hn::Gt(hn::NegMulAdd(near_rel, size, error), hn::Zero(d))))) {
        max_rel = hn::Max(max_rel, hn::IfThenZeroElse(hn::Eq(size, hn::Zero(d)), hn::Div(error, size)));
        near_rel = hn::Max(near_rel, hn::Mul(hn::MaxOfLanes(d, max_rel), margin));
      }
      worst = hn::Max(worst, hn::IfThenElseZero(is_far, error));
      std::uint8_t lanes[8] = {};
      hn::StoreMaskBits(d, is_far, lanes);
      bits |= std::uint64_t{lanes[0]} << bit;
    }
    word = bits;
    at += 64;
  }
  const auto sum = [&](auto v) HWY_ATTR { return hn::GetLane(hn::SumOfLanes(d, v)); };
  const auto max = [&](auto v) HWY_ATTR { return hn::GetLane(hn::MaxOfLanes(d, v)); };
  return {sum(errors),   sum(error_squares), sum(actual_squares), sum(expected_squares),
          sum(products), max(max_abs),       max(max_rel),        max(worst)};
}

// See plain::steps_apart.
template <class T>
std::uint64_t steps_of(std::span<const T> actual, std::span<const T> expected, T smallest_normal) {
  const hn::ScalableTag<T> d;
  const hn::RebindToUnsigned<decltype(d)> du;
  const auto bound = hn::Set(d, smallest_normal);
  const auto binade = hn::BitCast(du, hn::Set(d, std::numeric_limits<T>::min()));
  const bool has_own_range = smallest_normal == std::numeric_limits<T>::min();
  const auto place = [&](auto v) HWY_ATTR {
    const auto size = hn::Abs(v);
    if (has_own_range) return hn::BitCast(du, size);
    const auto above = hn::BitCast(d, hn::Add(hn::BitCast(du, size), binade));
    return hn::Sub(hn::BitCast(du, hn::IfThenElse(hn::Lt(size, bound), hn::Add(size, bound), above)),
                   hn::BitCast(du, bound));
  };
  auto most = hn::Zero(du);
  std::size_t at = 0;
  for (; at + hn::Lanes(d) <= actual.size(); at += hn::Lanes(d)) {
    const auto a = hn::LoadU(d, &actual[at]);
    const auto b = hn::LoadU(d, &expected[at]);
    const auto high = hn::Max(place(a), place(b));
    const auto low = hn::Min(place(a), place(b));
    const auto is_across = hn::TestBit(hn::BitCast(du, hn::Xor(a, b)), hn::BitCast(du, hn::Set(d, T{-0.0})));
    most = hn::Max(most, hn::IfThenElse(is_across, hn::Add(high, low), hn::Sub(high, low)));
  }
  std::uint64_t steps = hn::GetLane(hn::MaxOfLanes(du, most));
  for (; at < actual.size(); ++at)
    steps = std::max(steps, plain::steps_apart(actual[at], expected[at], smallest_normal));
  return steps;
}

// Highway dispatches by a plain name.
constexpr auto& float_differences = differences_of<float>;
constexpr auto& double_differences = differences_of<double>;
constexpr auto& float_steps = steps_of<float>;
constexpr auto& double_steps = steps_of<double>;

}  // namespace
}  // namespace tensorloupe::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorloupe::kernels {

HWY_EXPORT(float_differences);
HWY_EXPORT(double_differences);
HWY_EXPORT(float_steps);
HWY_EXPORT(double_steps);

Differences differences(const float* actual, const float* expected, std::span<std::uint64_t> marks,
                        Tolerance tolerance, double known_rel) {
  return HWY_DYNAMIC_DISPATCH(float_differences)(actual, expected, marks, tolerance, known_rel);
}
Differences differences(const double* actual, const double* expected, std::span<std::uint64_t> marks,
                        Tolerance tolerance, double known_rel) {
  return HWY_DYNAMIC_DISPATCH(double_differences)(actual, expected, marks, tolerance, known_rel);
}

std::uint64_t most_steps_apart(std::span<const float> actual, std::span<const float> expected,
                               float smallest_normal) {
  return HWY_DYNAMIC_DISPATCH(float_steps)(actual, expected, smallest_normal);
}
std::uint64_t most_steps_apart(std::span<const double> actual, std::span<const double> expected,
                               double smallest_normal) {
  return HWY_DYNAMIC_DISPATCH(double_steps)(actual, expected, smallest_normal);
}

}  // namespace tensorloupe::kernels
#endif
