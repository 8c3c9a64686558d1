// Highway compiles this file once for each instruction set, for which the compiler vectorises the loops.
#include <functional>

#include "core/dtype/half.h"
#include "core/scan/kernels/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/scan/kernels/elementwise_kernels.cpp"
#include <hwy/foreach_target.h>

#include "core/scan/kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorloupe::kernels::HWY_NAMESPACE {
namespace {

template <class Stored, class Meaning, class Real>
void convert(const std::byte* elements, std::span<Real> values) {
  const auto* HWY_RESTRICT stored = reinterpret_cast<const Stored*>(elements);
  Real* HWY_RESTRICT wide = values.data();
  for (std::size_t i = 0; i < values.size(); ++i)
    wide[i] = static_cast<Real>(static_cast<Meaning>(stored[i]));
}

void from_bool(const std::byte* in, std::span<float> out) { convert<std::uint8_t, bool>(in, out); }
void from_int8(const std::byte* in, std::span<float> out) { convert<std::int8_t, int>(in, out); }
void from_uint8(const std::byte* in, std::span<float> out) { convert<std::uint8_t, int>(in, out); }
void from_int16(const std::byte* in, std::span<float> out) { convert<std::int16_t, int>(in, out); }
void from_uint16(const std::byte* in, std::span<float> out) { convert<std::uint16_t, int>(in, out); }
void from_int32(const std::byte* in, std::span<double> out) { convert<std::int32_t, int>(in, out); }
void from_uint32(const std::byte* in, std::span<double> out) { convert<std::uint32_t, unsigned>(in, out); }

void from_bfloat16(const std::byte* elements, std::span<float> values) {
  const auto* bits = reinterpret_cast<const std::uint16_t*>(elements);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = bfloat16_to_float(bits[i]);
}

bool has_float16() { return kHasFloat16; }

void from_float16(const std::byte* elements, std::span<float> values) {
  const auto* bits = reinterpret_cast<const std::uint16_t*>(elements);
  std::size_t at = 0;
  const hn::ScalableTag<float> d;
  const hn::Rebind<hwy::float16_t, decltype(d)> halves;
  const hn::Rebind<std::uint16_t, decltype(d)> words;
  for (; kHasFloat16 && at + hn::Lanes(d) <= values.size(); at += hn::Lanes(d)) {
    hn::StoreU(hn::PromoteTo(d, hn::BitCast(halves, hn::LoadU(words, bits + at))), d, &values[at]);
  }
  for (; at < values.size(); ++at) values[at] = float16_to_float(bits[at]);
}

// Both float8 formats are widened as a float16 with the same bits, or with those of the magnitude one lower.
template <bool kIsE4M3>
void from_float8(const std::byte* elements, std::span<float> values) {
  const auto* bits = reinterpret_cast<const std::uint8_t*>(elements);
  std::size_t at = 0;
  const hn::ScalableTag<float> d;
  const hn::Rebind<std::int16_t, decltype(d)> words;
  for (; kHasFloat16 && at + hn::Lanes(d) <= values.size(); at += hn::Lanes(d)) {
    auto half =
        hn::ShiftLeft<8>(hn::PromoteTo(words, hn::LoadU(hn::Rebind<std::uint8_t, decltype(d)>(), bits + at)));
    if constexpr (kIsE4M3) {
      half = hn::AndNot(hn::Set(words, 0x4000), hn::ShiftRight<1>(half));
      // Only the bits of the NaN carry into the top of the exponent.
      half = hn::Or(half, hn::And(hn::Add(half, hn::Set(words, 0x80)), hn::Set(words, 0x4000)));
    }
    const auto wide = hn::PromoteTo(d, hn::BitCast(hn::Rebind<hwy::float16_t, decltype(d)>(), half));
    hn::StoreU(kIsE4M3 ? hn::Mul(wide, hn::Set(d, 256)) : wide, d, &values[at]);
  }
  for (; at < values.size(); ++at)
    values[at] = static_cast<float>((kIsE4M3 ? kE4M3Fn : kE5M2).value_of(bits[at]));
}

template <class Operation, class T>
void each_pair(const T* HWY_RESTRICT left, const T* HWY_RESTRICT right, std::span<double> out) {
  double* HWY_RESTRICT results = out.data();
  for (std::size_t i = 0; i < out.size(); ++i) results[i] = Operation()(left[i], right[i]);
}

template <class T>
void apply(Arithmetic operation, const T* left, const T* right, std::span<double> out) {
  switch (operation) {
    case Arithmetic::Add:
      return each_pair<std::plus<double>>(left, right, out);
    case Arithmetic::Subtract:
      return each_pair<std::minus<double>>(left, right, out);
    case Arithmetic::Multiply:
      return each_pair<std::multiplies<double>>(left, right, out);
    case Arithmetic::Divide:
      return each_pair<std::divides<double>>(left, right, out);
  }
}

void from_float32(const float* HWY_RESTRICT in, std::span<double> out) {
  double* HWY_RESTRICT wide = out.data();
  for (std::size_t i = 0; i < out.size(); ++i) wide[i] = in[i];
}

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
constexpr auto& from_e4m3fn = from_float8<true>;
constexpr auto& from_e5m2 = from_float8<false>;
constexpr auto& on_floats = apply<float>;
constexpr auto& on_doubles = apply<double>;
constexpr auto& stretch32 = stretch_each<float, std::int32_t>;
constexpr auto& stretch64 = stretch_each<double, std::int64_t>;
constexpr auto& outermost32 = outermost<std::int32_t>;
constexpr auto& outermost64 = outermost<std::int64_t>;

}  // namespace
}  // namespace tensorloupe::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorloupe::kernels {

HWY_EXPORT(from_bool);
HWY_EXPORT(from_int8);
HWY_EXPORT(from_uint8);
HWY_EXPORT(from_int16);
HWY_EXPORT(from_uint16);
HWY_EXPORT(from_float16);
HWY_EXPORT(from_bfloat16);
HWY_EXPORT(from_e4m3fn);
HWY_EXPORT(from_e5m2);
HWY_EXPORT(has_float16);
HWY_EXPORT(from_int32);
HWY_EXPORT(from_uint32);

void widen_bool(const std::byte* in, std::span<float> out) { HWY_DYNAMIC_DISPATCH(from_bool)(in, out); }
void widen_int8(const std::byte* in, std::span<float> out) { HWY_DYNAMIC_DISPATCH(from_int8)(in, out); }
void widen_uint8(const std::byte* in, std::span<float> out) { HWY_DYNAMIC_DISPATCH(from_uint8)(in, out); }
void widen_int16(const std::byte* in, std::span<float> out) { HWY_DYNAMIC_DISPATCH(from_int16)(in, out); }
void widen_uint16(const std::byte* in, std::span<float> out) { HWY_DYNAMIC_DISPATCH(from_uint16)(in, out); }
void widen_float16(const std::byte* in, std::span<float> out) { HWY_DYNAMIC_DISPATCH(from_float16)(in, out); }
void widen_bfloat16(const std::byte* in, std::span<float> out) {
  HWY_DYNAMIC_DISPATCH(from_bfloat16)(in, out);
}
void widen_e4m3fn(const std::byte* in, std::span<float> out) { HWY_DYNAMIC_DISPATCH(from_e4m3fn)(in, out); }
void widen_e5m2(const std::byte* in, std::span<float> out) { HWY_DYNAMIC_DISPATCH(from_e5m2)(in, out); }
bool converts_float16() { return HWY_DYNAMIC_DISPATCH(has_float16)(); }
void widen_int32(const std::byte* in, std::span<double> out) { HWY_DYNAMIC_DISPATCH(from_int32)(in, out); }
void widen_uint32(const std::byte* in, std::span<double> out) { HWY_DYNAMIC_DISPATCH(from_uint32)(in, out); }

HWY_EXPORT(on_floats);
HWY_EXPORT(on_doubles);
HWY_EXPORT(from_float32);

void combine(Arithmetic operation, const float* left, const float* right, std::span<double> out) {
  HWY_DYNAMIC_DISPATCH(on_floats)(operation, left, right, out);
}
void combine(Arithmetic operation, const double* left, const double* right, std::span<double> out) {
  HWY_DYNAMIC_DISPATCH(on_doubles)(operation, left, right, out);
}
void widen_float32(const float* in, std::span<double> out) { HWY_DYNAMIC_DISPATCH(from_float32)(in, out); }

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
