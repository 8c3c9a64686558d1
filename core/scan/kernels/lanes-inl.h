// What the kernel files share. Highway includes this once for each instruction set.
#if defined(TENSORLOUPE_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TENSORLOUPE_LANES_INL_H
#undef TENSORLOUPE_LANES_INL_H
#else
#define TENSORLOUPE_LANES_INL_H
#endif

#include <hwy/highway.h>

#include <limits>

HWY_BEFORE_NAMESPACE();
namespace tensorloupe::kernels::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Highway's emulation of float16 turns infinities and NaNs into numbers.
inline constexpr bool kHasFloat16 =
    (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2) || (HWY_ARCH_ARM_A64 && HWY_TARGET == HWY_NEON);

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

}  // namespace tensorloupe::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
