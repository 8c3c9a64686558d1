#include "core/dtype/encode.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>

namespace tensorloupe {
namespace {

void store(std::uint64_t bits, std::int64_t size, std::byte* element) {
  const auto bytes = std::bit_cast<std::array<std::byte, 8>>(bits);
  std::copy_n(bytes.begin() + (std::endian::native == std::endian::little ? 0 : 8 - size), size, element);
}

std::optional<std::uint64_t> nan_bits(const FloatFormat& format, std::uint64_t sign) {
  using enum FloatFormat::Specials;
  if (format.specials == Ieee) return sign | (format.largest_finite() + 1) | 1U << (format.fraction_bits - 1);
  if (format.specials == NanAtAllOnes) return sign | (format.sign_bit() - 1);
  return format.specials == NanAtNegativeZero ? std::optional(format.sign_bit()) : std::nullopt;
}

// For a format of up to 16 bits.
std::optional<std::uint64_t> narrow_bits(const FloatFormat& format, double value) {
  const bool is_scale = format.fraction_bits == 0;  // It has no sign and no zero.
  const std::uint64_t sign = std::signbit(value) && !is_scale ? format.sign_bit() : 0;
  if (std::isnan(value)) return nan_bits(format, sign);
  if (is_scale && value <= 0) return std::nullopt;

  // Each power of two adds the same number of patterns, so a carry out of the fraction is right by itself.
  const double magnitude = std::min(std::abs(value), 0x1p200);
  const int exponent = std::max(static_cast<int>(std::bit_cast<std::uint64_t>(magnitude) >> 52) - 1023,
                                format.lowest_exponent());
  const auto per_step =
      std::bit_cast<double>(static_cast<std::uint64_t>(1023 + format.fraction_bits - exponent) << 52);
  const auto steps = static_cast<std::uint64_t>(std::rint(magnitude * per_step));
  std::uint64_t bits =
      (static_cast<std::uint64_t>(exponent - format.lowest_exponent()) << format.fraction_bits) + steps;
  if (is_scale && bits != 0) --bits;

  if (bits > format.largest_finite()) {
    if (format.specials != FloatFormat::Specials::Ieee) return std::nullopt;
    bits = format.largest_finite() + 1;
  }
  return bits == 0 && format.specials == FloatFormat::Specials::NanAtNegativeZero ? 0 : sign | bits;
}

// An integer stays one until here, so that it is not rounded twice on its way to float32.
template <class T>
Fit encode_real(const FloatFormat& format, std::int64_t size, T value, std::byte* element) {
  double stored = 0;
  if (size == sizeof(double)) {
    stored = static_cast<double>(value);
    std::memcpy(element, &stored, sizeof stored);
  } else if (size == sizeof(float)) {
    const auto single = static_cast<float>(value);
    std::memcpy(element, &single, sizeof single);
    stored = single;
  } else {
    const std::optional<std::uint64_t> bits = narrow_bits(format, static_cast<double>(value));
    if (!bits) return Fit::Impossible;
    store(*bits, size, element);
    stored = format.value_of(*bits);
  }
  const bool is_equal = stored == static_cast<double>(value) && (!std::integral<T> || Wide(stored) == value);
  if (is_equal || std::isnan(stored)) return Fit::Exact;
  return std::isinf(stored) ? Fit::Overflowed : Fit::Rounded;
}

Fit encode_integer(const Dtype& dtype, Int128 value, std::byte* element) {
  const std::int64_t bits = dtype.bits != 0 ? dtype.bits : 8 * dtype.byte_size;
  const Int128 half = Int128{1} << (bits - 1);
  const Int128 lowest = dtype.kind == NumberKind::Signed ? -half : 0;
  if (value < lowest || value >= lowest + (2 * half)) return Fit::Impossible;
  store(static_cast<std::uint64_t>(value) & UINT64_MAX >> (64 - bits), dtype.byte_size, element);
  return Fit::Exact;
}

template <class T>
Fit encode_parts(const Dtype& dtype, T real, double imaginary, std::byte* element) {
  if (dtype.kind == NumberKind::Complex) {
    const std::int64_t part = dtype.byte_size / 2;
    return std::max(encode_real(*dtype.format, part, real, element),
                    encode_real(*dtype.format, part, imaginary, element + part));
  }
  if (imaginary != 0) return Fit::Impossible;
  if (dtype.kind == NumberKind::Real) return encode_real(*dtype.format, dtype.byte_size, real, element);
  if (dtype.kind == NumberKind::Bool) {
    *element = static_cast<std::byte>(real != 0);
    return real == 0 || real == 1 ? Fit::Exact : Fit::Rounded;
  }
  if (!std::integral<T> && !(std::fabs(real) < 0x1p64)) return Fit::Impossible;
  const auto whole = static_cast<Int128>(real);
  return std::max(encode_integer(dtype, whole, element),
                  static_cast<T>(whole) == real ? Fit::Exact : Fit::Rounded);
}

}  // namespace

Fit encode(const Dtype& dtype, const Scalar& value, std::byte* element) {
  if (const auto* integer = std::get_if<std::int64_t>(&value))
    return encode_parts(dtype, *integer, 0, element);
  if (const auto* integer = std::get_if<std::uint64_t>(&value))
    return encode_parts(dtype, *integer, 0, element);
  const Complex number = to_complex(value);
  return encode_parts(dtype, number.real(), number.imag(), element);
}

const Dtype* wider_dtype(const Dtype& dtype) {
  if (dtype.kind == NumberKind::Real && dtype.name != "float32" && dtype.byte_size <= 4)
    return &dtype_named("float32");
  if (dtype.kind == NumberKind::Bool || dtype.bits != 0)
    return &dtype_named(dtype.kind == NumberKind::Signed ? "int8" : "uint8");
  return dtype.name == "complex32" ? &dtype_named("complex64") : nullptr;
}

}  // namespace tensorloupe
