// Highway compiles this file once for each instruction set, for which the compiler vectorises the loops.
#include <algorithm>

#include "core/scan/kernels/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/scan/kernels/extent_kernels.cpp"
#include <hwy/foreach_target.h>

#include "core/scan/kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorloupe::kernels::HWY_NAMESPACE {
namespace {

template <class Real, class Key>
void stretch_each(std::span<const Real> values, Key* HWY_RESTRICT lows, Key* HWY_RESTRICT highs) {
  const Real* HWY_RESTRICT reals = values.data();
  for (std::size_t i = 0; i < values.size(); ++i) {
    Key key;
    hwy::CopyBytes<sizeof key>(reals + i, &key);
    key = flip_negative(key);
    lows[i] = key < lows[i] ? key : lows[i];
    highs[i] = key > highs[i] ? key : highs[i];
  }
}

template <class Key>
std::pair<Key, Key> outermost(std::span<const Key> lows, const Key* highs) {
  Key low = std::numeric_limits<Key>::max();
  Key high = std::numeric_limits<Key>::min();
  for (std::size_t i = 0; i < lows.size(); ++i) {
    low = lows[i] < low ? lows[i] : low;
    high = highs[i] > high ? highs[i] : high;
  }
  return {low, high};
}

// Highway dispatches by a plain name.
constexpr auto& stretch32 = stretch_each<float, std::int32_t>;
constexpr auto& stretch64 = stretch_each<double, std::int64_t>;
constexpr auto& outermost32 = outermost<std::int32_t>;
constexpr auto& outermost64 = outermost<std::int64_t>;

}  // namespace
}  // namespace tensorloupe::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorloupe::kernels {

HWY_EXPORT(stretch32);
HWY_EXPORT(stretch64);
HWY_EXPORT(outermost32);
HWY_EXPORT(outermost64);

void stretch(std::span<const float> values, std::int32_t* lows, std::int32_t* highs) {
  HWY_DYNAMIC_DISPATCH(stretch32)(values, lows, highs);
}
void stretch(std::span<const double> values, std::int64_t* lows, std::int64_t* highs) {
  HWY_DYNAMIC_DISPATCH(stretch64)(values, lows, highs);
}
std::pair<std::int32_t, std::int32_t> outermost(std::span<const std::int32_t> lows,
                                                const std::int32_t* highs) {
  return HWY_DYNAMIC_DISPATCH(outermost32)(lows, highs);
}
std::pair<std::int64_t, std::int64_t> outermost(std::span<const std::int64_t> lows,
                                                const std::int64_t* highs) {
  return HWY_DYNAMIC_DISPATCH(outermost64)(lows, highs);
}

}  // namespace tensorloupe::kernels
#endif
