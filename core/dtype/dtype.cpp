#include "core/dtype/dtype.h"

#include <algorithm>
#include <cstring>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/dtype/half.h"

namespace tensorloupe {
namespace {

template <class Stored>
Stored load(const std::byte* element) {
  Stored stored{};
  std::memcpy(&stored, element, sizeof stored);
  return stored;
}

template <class Stored, class Decoded>
Scalar convert(const std::byte* element) {
  return static_cast<Decoded>(load<Stored>(element));
}

template <float (*widen)(std::uint16_t)>
Scalar convert_half(const std::byte* element) {
  return static_cast<double>(widen(load<std::uint16_t>(element)));
}

Scalar convert_complex32(const std::byte* element) {
  return Complex(float16_to_float(load<std::uint16_t>(element)),
                 float16_to_float(load<std::uint16_t>(element + 2)));
}

template <const FloatFormat& format>
Scalar convert_minifloat(const std::byte* element) {
  return format.value_of(load<std::uint8_t>(element));
}

Scalar convert_uint4(const std::byte* element) { return std::to_integer<std::uint64_t>(*element) & 0xf; }
Scalar convert_int4(const std::byte* element) {
  return ((std::to_integer<std::int64_t>(*element) & 0xf) ^ 8) - 8;
}

// Like bfloat16, these print as the float32 that they equal.
template <const FloatFormat& format>
constexpr Dtype minifloat(std::string_view name, std::array<std::string_view, 4> aliases, int bits = 0) {
  return {name, aliases, NumberKind::Real, 1, Digits::Single, convert_minifloat<format>, &format, bits};
}

constexpr Dtype quantized(std::string_view name, const BlockFormat& block) {
  return {name, {}, NumberKind::Real, 4, Digits::Single, convert<float, double>, &kFloat32, 0, &block};
}

using NumberKind::Bool, NumberKind::Signed, NumberKind::Unsigned, NumberKind::Real;
using std::int64_t;
using std::uint64_t;

// "float" is no alias: it is float32 in C and float64 in NumPy.
constexpr auto kDtypes = std::to_array<Dtype>({
    {"bool", {}, Bool, 1, Digits::None, convert<std::uint8_t, bool>},
    {"int8", {"i8", "int8_t"}, Signed, 1, Digits::None, convert<std::int8_t, int64_t>},
    {"int16", {"i16", "int16_t"}, Signed, 2, Digits::None, convert<std::int16_t, int64_t>},
    {"int32", {"i32", "int32_t"}, Signed, 4, Digits::None, convert<std::int32_t, int64_t>},
    {"int64", {"i64", "int64_t"}, Signed, 8, Digits::None, convert<int64_t, int64_t>},
    {"uint8", {"u8", "uint8_t"}, Unsigned, 1, Digits::None, convert<std::uint8_t, uint64_t>},
    {"uint16", {"u16", "uint16_t"}, Unsigned, 2, Digits::None, convert<std::uint16_t, uint64_t>},
    {"uint32", {"u32", "uint32_t"}, Unsigned, 4, Digits::None, convert<std::uint32_t, uint64_t>},
    {"uint64", {"u64", "uint64_t"}, Unsigned, 8, Digits::None, convert<uint64_t, uint64_t>},
    {"int4", {"i4"}, Signed, 1, Digits::None, convert_int4, nullptr, 4},
    {"uint4", {"u4"}, Unsigned, 1, Digits::None, convert_uint4, nullptr, 4},
    minifloat<kE2M1>("float4_e2m1fn", {"float4_e2m1", "e2m1", "fp4"}, 4),
    minifloat<kE4M3Fn>("float8_e4m3fn", {"e4m3fn"}),
    minifloat<kE4M3Fnuz>("float8_e4m3fnuz", {"e4m3fnuz"}),
    minifloat<kE4M3B11Fnuz>("float8_e4m3b11fnuz", {"e4m3b11fnuz"}),
    minifloat<kE5M2>("float8_e5m2", {"e5m2"}),
    minifloat<kE5M2Fnuz>("float8_e5m2fnuz", {"e5m2fnuz"}),
    minifloat<kE8M0>("float8_e8m0fnu", {"float8_e8m0", "e8m0", "e8m0fnu"}),
    {"float16", {"f16", "fp16", "half"}, Real, 2, Digits::Half, convert_half<float16_to_float>, &kFloat16},
    // Its own shortest digits would hide its rounding (0.1 for 0.10009765625), so it prints as a float32.
    {"bfloat16", {"bf16"}, Real, 2, Digits::Single, convert_half<bfloat16_to_float>, &kBfloat16},
    {"float32", {"f32", "fp32", "single"}, Real, 4, Digits::Single, convert<float, double>, &kFloat32},
    {"float64", {"f64", "fp64", "double"}, Real, 8, Digits::Double, convert<double, double>, &kFloat64},
    {"complex32", {"c32", "chalf"}, NumberKind::Complex, 4, Digits::Half, convert_complex32, &kFloat16},
    {"complex64",
     {"c64"},
     NumberKind::Complex,
     8,
     Digits::Single,
     convert<std::complex<float>, std::complex<double>>,
     &kFloat32},
    {"complex128",
     {"c128"},
     NumberKind::Complex,
     16,
     Digits::Double,
     convert<std::complex<double>, std::complex<double>>,
     &kFloat64},
});

constexpr auto kQuantized = std::to_array<Dtype>({
    quantized("q4_0", blocks::kQ40),       quantized("q4_1", blocks::kQ41),
    quantized("q5_0", blocks::kQ50),       quantized("q5_1", blocks::kQ51),
    quantized("q8_0", blocks::kQ80),       quantized("q2_K", blocks::kQ2K),
    quantized("q3_K", blocks::kQ3K),       quantized("q4_K", blocks::kQ4K),
    quantized("q5_K", blocks::kQ5K),       quantized("q6_K", blocks::kQ6K),
    quantized("iq4_nl", blocks::kIq4Nl),   quantized("mxfp4", blocks::kMxfp4),
    quantized("q8_1", blocks::kQ81),       quantized("q8_K", blocks::kQ8K),
    quantized("iq2_xxs", blocks::kIq2Xxs), quantized("iq2_xs", blocks::kIq2Xs),
    quantized("iq3_xxs", blocks::kIq3Xxs), quantized("iq1_s", blocks::kIq1S),
    quantized("iq3_s", blocks::kIq3S),     quantized("iq2_s", blocks::kIq2S),
    quantized("iq4_xs", blocks::kIq4Xs),   quantized("iq1_m", blocks::kIq1M),
    quantized("tq1_0", blocks::kTq10),     quantized("tq2_0", blocks::kTq20),
    quantized("nvfp4", blocks::kNvfp4),    quantized("q1_0", blocks::kQ10),
    quantized("q2_0", blocks::kQ20),
});

constexpr Dtype kString{"string", {}, NumberKind::String, 8, Digits::None, convert<int64_t, int64_t>};

}  // namespace

std::span<const Dtype> all_dtypes() { return kDtypes; }

const Dtype& string_dtype() { return kString; }

const Dtype* find_dtype(std::string_view name) {
  if (name.empty()) return nullptr;
  const std::string wanted = lowercase(name);
  for (const Dtype& dtype : kDtypes) {
    if (dtype.name == wanted || std::ranges::count(dtype.aliases, wanted) != 0) return &dtype;
  }
  for (const Dtype& dtype : kQuantized) {
    if (lowercase(dtype.name) == wanted) return &dtype;
  }
  return nullptr;
}

std::vector<std::string> dtype_names() {
  std::vector<std::string> names;
  for (const auto table : {all_dtypes(), std::span<const Dtype>(kQuantized)}) {
    for (const Dtype& dtype : table) names.emplace_back(dtype.name);
  }
  return names;
}

const Dtype& dtype_named(std::string_view name) {
  if (const Dtype* dtype = find_dtype(name)) return *dtype;
  throw Error(ErrorKind::Usage, "unknown dtype '" + std::string(name) + "'",
              "use one of " + join(dtype_names(), ", "));
}

void swap_byte_order(const Dtype& dtype, std::span<std::byte> elements) {
  const std::size_t word = dtype.kind == NumberKind::Complex ? dtype.byte_size / 2 : dtype.byte_size;
  for (std::size_t at = 0; at < elements.size(); at += word) std::ranges::reverse(elements.subspan(at, word));
}

}  // namespace tensorloupe
