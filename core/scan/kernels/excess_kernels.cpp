// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/scan/kernels/excess_kernels.cpp"
#include <hwy/foreach_target.h>

#include "core/scan/kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorloupe::kernels::HWY_NAMESPACE {
namespace {

constexpr std::size_t kBlock = 64;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// `count` is that of the values which are no padding.
HWY_INLINE void add_block(const double* actual, const double* expected, const double* allowance, double count,
                          const Leeway& leeway, double* bounds, Excess& all) {
  const hn::CappedTag<double, 8> d;
  const auto zero = hn::Zero(d);
  const auto infinity = hn::Set(d, kInfinity);
  const auto is_ordinary = [&](auto e) HWY_ATTR {
    return hn::And(hn::Gt(e, hn::Set(d, leeway.highest_mask)), hn::Lt(e, infinity));
  };
  auto sizes = zero;
  auto signal = zero;
  for (std::size_t at = 0; at < kBlock; at += hn::Lanes(d)) {
    const auto e = hn::LoadU(d, expected + at);
    const auto size = hn::IfThenElseZero(is_ordinary(e), hn::Abs(e));
    sizes = hn::Add(sizes, size);
    signal = hn::MulAdd(size, size, signal);
  }
  const auto least = hn::Set(d, leeway.of_neighbours * total(d, sizes) / count);
  auto noise = zero;
  auto share = hn::Set(d, all.share);
  for (std::size_t at = 0; at < kBlock; at += hn::Lanes(d)) {
    const auto a = hn::LoadU(d, actual + at);
    const auto e = hn::LoadU(d, expected + at);
    const auto size = hn::IfThenElseZero(finite_lanes(d, e), hn::Abs(e));
    auto bound = hn::Add(hn::Max(hn::Mul(size, hn::Set(d, leeway.of_own)), least), hn::Set(d, leeway.floor));
    if (allowance != nullptr) bound = hn::Add(bound, hn::LoadU(d, allowance + at));
    hn::StoreU(bound, d, bounds + at);
    const auto difference = hn::IfThenZeroElse(hn::Eq(a, e), hn::Abs(hn::Sub(a, e)));
    const auto is_finite = hn::Lt(difference, infinity);
    const auto counted = hn::IfThenElseZero(hn::And(is_finite, is_ordinary(e)), difference);
    noise = hn::MulAdd(counted, counted, noise);
    // A division takes as long as all the rest, so it waits for a new height.
    const auto error = hn::IfThenElse(is_finite, difference, infinity);
    const auto is_higher = hn::Gt(error, hn::Mul(share, bound));
    if (HWY_UNLIKELY(!hn::AllFalse(d, is_higher)))
      share = hn::MaxOfLanes(d, hn::IfThenElse(is_higher, hn::Div(error, bound), share));
  }
  all.share = hn::GetLane(share);
  all.error_squares += total(d, noise);
  all.expected_squares += total(d, signal);
}

Excess excess_of(const double* actual, const double* expected, const double* allowance, const Leeway& leeway,
                 std::span<double> bounds) {
  Excess all;
  std::size_t at = 0;
  for (; at + kBlock <= bounds.size(); at += kBlock)
    add_block(actual + at, expected + at, allowance == nullptr ? nullptr : allowance + at, kBlock, leeway,
              &bounds[at], all);
  const std::size_t rest = bounds.size() - at;
  if (rest == 0) return all;
  std::array<std::array<double, kBlock>, 4> padded{};
  std::copy_n(actual + at, rest, padded[0].begin());
  std::copy_n(expected + at, rest, padded[1].begin());
  if (allowance != nullptr) std::copy_n(allowance + at, rest, padded[2].begin());
  add_block(padded[0].data(), padded[1].data(), padded[2].data(), static_cast<double>(rest), leeway,
            padded[3].data(), all);
  std::copy_n(padded[3].begin(), rest, &bounds[at]);
  return all;
}

}  // namespace
}  // namespace tensorloupe::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorloupe::kernels {

HWY_EXPORT(excess_of);

Excess excess(const double* actual, const double* expected, const double* allowance, const Leeway& leeway,
              std::span<double> bounds) {
  return HWY_DYNAMIC_DISPATCH(excess_of)(actual, expected, allowance, leeway, bounds);
}

}  // namespace tensorloupe::kernels
#endif
