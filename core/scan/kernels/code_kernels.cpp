// Highway compiles this file once for each instruction set.
#include "core/scan/kernels/code_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/scan/kernels/code_kernels.cpp"
#include <hwy/foreach_target.h>

#include "core/scan/kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorloupe::kernels::HWY_NAMESPACE {
namespace {

void nibbles_of(const std::uint8_t* pairs, const NibbleOrder& order, std::span<std::uint8_t> codes) {
  std::size_t at = 0;
#ifdef TENSORLOUPE_HAS_SWEEPS
  const Tag<std::uint8_t> d;
  const Tag<std::uint16_t> words;
  alignas(16) std::array<std::uint8_t, 16> places{};
  for (std::size_t i = 0; i < places.size(); ++i) places[i] = order[i % 8] + (i & 8);
  const auto shuffle = hn::LoadDup128(d, places.data());
  for (; at + hn::Lanes(d) <= codes.size(); at += hn::Lanes(d)) {
    const auto wide =
        hn::PromoteTo(words, hn::LoadU(hn::Rebind<std::uint8_t, decltype(words)>(), pairs + (at / 2)));
    const auto apart = hn::And(hn::Or(wide, hn::ShiftLeft<4>(wide)), hn::Set(words, 0x0f0f));
    hn::StoreU(hn::TableLookupBytes(hn::BitCast(d, apart), shuffle), d, &codes[at]);
  }
#endif
  for (; at < codes.size(); ++at) {
    const std::size_t nibble = (at / 8 * 8) + order[at % 8];
    codes[at] = (pairs[nibble / 2] >> (4 * (nibble % 2))) & 15;
  }
}

void fields_of(const std::uint32_t* HWY_RESTRICT low, const std::uint32_t* HWY_RESTRICT high, int shift,
               int bits, std::span<std::uint8_t> codes) {
  std::uint8_t* HWY_RESTRICT out = codes.data();
  const std::uint32_t mask = (1U << bits) - 1;
  if (shift + bits <= 32) {
    for (std::size_t i = 0; i < codes.size(); ++i) out[i] = (low[i] >> shift) & mask;
  } else {
    for (std::size_t i = 0; i < codes.size(); ++i)
      out[i] = ((low[i] >> shift) | (high[i] << (32 - shift))) & mask;
  }
}

void levels_of(const std::uint8_t* codes, std::span<const float> levels, std::span<float> values) {
  std::size_t at = 0;
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  // Sixteen levels fit in one register, or in two.
  const Tag<float> d;
  const Tag<std::int32_t> di;
  const auto lanes = static_cast<std::int32_t>(hn::Lanes(d));
  const auto low = hn::LoadU(d, levels.data());
  const auto high = hn::LoadU(d, &levels[16 - lanes]);
  for (; levels.size() == 16 && at + lanes <= values.size(); at += lanes) {
    const auto wide = hn::PromoteTo(di, hn::LoadU(hn::Rebind<std::uint8_t, decltype(di)>(), codes + at));
    const auto places = hn::IndicesFromVec(d, hn::And(wide, hn::Set(di, lanes - 1)));
    auto found = hn::TableLookupLanes(low, places);
    if (lanes == 8) {
      found = hn::IfThenElse(hn::RebindMask(d, hn::Gt(wide, hn::Set(di, 7))),
                             hn::TableLookupLanes(high, places), found);
    }
    hn::StoreU(found, d, &values[at]);
  }
#endif
  for (; at < values.size(); ++at) values[at] = levels[codes[at]];
}

// With `kIsShared`, all of them have the factors at `place`. An offset of -0 changes nothing.
template <bool kIsShared>
HWY_INLINE std::size_t rescale_with(auto d, const float* levels, const Factors& factors, std::int64_t place,
                                    std::size_t at, std::size_t end, float* values) {
  const auto factor = [&](const float* all, float usual) HWY_ATTR {
    if (all == nullptr) return hn::Set(d, usual);
    return kIsShared ? hn::Set(d, all[place]) : hn::LoadU(d, all + place + at);
  };
  const auto apply = [&](auto zero, auto scale, auto offset) HWY_ATTR {
    hn::StoreU(hn::MulAdd(hn::Sub(hn::LoadU(d, levels + at), zero), scale, offset), d, values + at);
  };
  if constexpr (kIsShared) {
    const auto zero = factor(factors.zeros, 0);
    const auto scale = factor(factors.scales, 1);
    const auto offset = factor(factors.offsets, -0.0F);
    for (; at + hn::Lanes(d) <= end; at += hn::Lanes(d)) apply(zero, scale, offset);
  } else {
    for (; at + hn::Lanes(d) <= end; at += hn::Lanes(d))
      apply(factor(factors.zeros, 0), factor(factors.scales, 1), factor(factors.offsets, -0.0F));
  }
  return at;
}

template <bool kIsShared>
HWY_INLINE void rescale_run(const float* levels, const Factors& factors, std::int64_t place, std::size_t at,
                            std::size_t end, float* values) {
  at = rescale_with<kIsShared>(hn::ScalableTag<float>(), levels, factors, place, at, end, values);
  if (at != end) rescale_with<kIsShared>(hn::CappedTag<float, 1>(), levels, factors, place, at, end, values);
}

void values_of(const float* levels, Factors factors, std::int64_t first, std::span<float> values) {
  if (factors.group == 1) return rescale_run<false>(levels, factors, first, 0, values.size(), values.data());
  std::int64_t place = first / factors.group;
  std::size_t end = factors.group - (first % factors.group);
  for (std::size_t at = 0; at < values.size(); at = end, end += factors.group, ++place)
    rescale_run<true>(levels, factors, place, at, std::min(end, values.size()), values.data());
}

}  // namespace
}  // namespace tensorloupe::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorloupe::kernels {

HWY_EXPORT(nibbles_of);
HWY_EXPORT(fields_of);
HWY_EXPORT(levels_of);
HWY_EXPORT(values_of);

void spread_nibbles(const std::uint8_t* pairs, const NibbleOrder& order, std::span<std::uint8_t> codes) {
  HWY_DYNAMIC_DISPATCH(nibbles_of)(pairs, order, codes);
}
void cut_words(const std::uint32_t* low, const std::uint32_t* high, int shift, int bits,
               std::span<std::uint8_t> codes) {
  HWY_DYNAMIC_DISPATCH(fields_of)(low, high, shift, bits, codes);
}
void look_up(const std::uint8_t* codes, std::span<const float> levels, std::span<float> values) {
  HWY_DYNAMIC_DISPATCH(levels_of)(codes, levels, values);
}
void rescale(const float* levels, const Factors& factors, std::int64_t first, std::span<float> values) {
  HWY_DYNAMIC_DISPATCH(values_of)(levels, factors, first, values);
}

}  // namespace tensorloupe::kernels
#endif
