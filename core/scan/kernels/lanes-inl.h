// What the kernel files share. Highway includes this once for each instruction set.
#if defined(TENSORLOUPE_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TENSORLOUPE_LANES_INL_H
#undef TENSORLOUPE_LANES_INL_H
#else
#define TENSORLOUPE_LANES_INL_H
#endif

// The oldest instruction sets take the general way, which shortens the build.
#undef TENSORLOUPE_HAS_SWEEPS
#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128 && HWY_TARGET != HWY_SSSE3
#define TENSORLOUPE_HAS_SWEEPS
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <limits>

#include "core/scan/kernels/kernels.h"

HWY_BEFORE_NAMESPACE();
namespace tensorloupe::kernels::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Highway's emulation of float16 turns infinities and NaNs into numbers.
inline constexpr bool kHasFloat16 = (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2) || HWY_ARCH_ARM_A64;

template <class D>
auto finite_lanes(D d, hn::Vec<D> v) {
  return hn::Lt(hn::Abs(v), hn::Set(d, std::numeric_limits<hn::TFromD<D>>::infinity()));
}

// A true lane is all ones, which is -1. Counting in a vector spares a move to a scalar register each time.
template <class D, class Counts>
void count_lanes(D d, hn::Mask<D> mask, Counts& counts) {
  counts = hn::Sub(counts, hn::BitCast(hn::DFromV<Counts>(), hn::VecFromMask(d, mask)));
}

template <class D>
auto total(D d, hn::Vec<D> v) {
  return hn::GetLane(hn::SumOfLanes(d, v));
}

template <class D>
auto load_doubles(D d, const double* values) {
  return hn::LoadU(d, values);
}

template <class D>
auto load_doubles(D d, const float* values) {
  return hn::PromoteTo(d, hn::LoadU(hn::Rebind<float, D>(), values));
}

// The bits of the least and the greatest float, from the extremes of their bits as integers.
template <class Bits>
std::pair<Bits, Bits> as_float_extremes(Bits least, Bits most, std::make_signed_t<Bits> most_signed) {
  const bool has_negative = static_cast<std::make_signed_t<Bits>>(most) < 0;
  return {has_negative ? most : least, most_signed >= 0 ? static_cast<Bits>(most_signed) : least};
}

#ifdef TENSORLOUPE_HAS_SWEEPS

// No wider, so that one turn of a loop takes at most kSweepStep values.
template <class T>
using Tag = hn::CappedTag<T, 64 / sizeof(T)>;

// Highway reduces no single bytes.
template <class V>
std::ranges::minmax_result<hn::TFromV<V>> outermost_lanes(V v) {
  const hn::DFromV<V> d;
  std::array<hn::TFromV<V>, hn::MaxLanes(d)> lanes{};
  hn::StoreU(v, d, lanes.data());
  return std::ranges::minmax(lanes);
}

// The bounds and the zeros of narrow floats, from their bits. That takes them two or four times as many at
// once as it would after widening.
template <class D>
class BitBounds {
 public:
  BitBounds()
      : least_(hn::Set(D(), std::numeric_limits<hn::TFromD<D>>::max())),
        most_(hn::Zero(D())),
        most_signed_(hn::Set(Signed(), -1)),
        few_others_(most_),
        others_(hn::Zero(Counts())) {}

  HWY_INLINE void add(hn::Vec<D> bits) {
    least_ = hn::Min(least_, bits);
    most_ = hn::Max(most_, bits);
    most_signed_ = hn::Max(most_signed_, hn::BitCast(Signed(), bits));
    few_others_ = hn::Add(few_others_, hn::Min(hn::Add(bits, bits), hn::Set(D(), 1)));
  }

  // To be called after at most 255 vectors, and at the end.
  HWY_INLINE void carry() {
    others_ = hn::Add(others_, hn::SumsOf8(hn::BitCast(hn::Repartition<std::uint8_t, D>(), few_others_)));
    few_others_ = hn::Zero(D());
  }

  // Absent unless all are finite. The format has no NaN in the place of -0.
  std::optional<Bounds> finish(const FloatFormat& format, std::int64_t count) const {
    const auto [min, max] = as_float_extremes(outermost_lanes(least_).min, outermost_lanes(most_).max,
                                              outermost_lanes(most_signed_).max);
    const Bounds bounds{format.value_of(min), format.value_of(max),
                        count - static_cast<std::int64_t>(total(Counts(), others_))};
    return std::isfinite(bounds.min) && std::isfinite(bounds.max) ? std::optional(bounds) : std::nullopt;
  }

 private:
  using Signed = hn::RebindToSigned<D>;
  using Counts = hn::Repartition<std::uint64_t, D>;

  hn::Vec<D> least_;
  hn::Vec<D> most_;
  hn::Vec<Signed> most_signed_;
  hn::Vec<D> few_others_;
  hn::Vec<Counts> others_;  // Than zeros.
};

#endif

}  // namespace tensorloupe::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
