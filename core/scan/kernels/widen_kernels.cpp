// Highway compiles this file once for each instruction set.
#include "core/dtype/half.h"
#include "core/scan/kernels/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/scan/kernels/widen_kernels.cpp"
#include <hwy/foreach_target.h>

#include "core/scan/kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorloupe::kernels::HWY_NAMESPACE {
namespace {

// The compiler vectorises this loop by itself, for the instruction set at hand.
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
void widen_int32(const std::byte* in, std::span<double> out) { HWY_DYNAMIC_DISPATCH(from_int32)(in, out); }
void widen_uint32(const std::byte* in, std::span<double> out) { HWY_DYNAMIC_DISPATCH(from_uint32)(in, out); }

}  // namespace tensorloupe::kernels
#endif
