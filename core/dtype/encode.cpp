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

// A long double holds any real value of a Scalar, so nothing is rounded twice on its way to float32 or
// float64.
Fit encode_real(const FloatFormat& format, std::int64_t size, long double value, std::byte* element) {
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
  if (stored == value || std::isnan(stored)) return Fit::Exact;
  return std::isinf(stored) ? Fit::Overflowed : Fit::Rounded;
}

Fit encode_integer(const Dtype& dtype, long double value, std::byte* element) {
  const std::int64_t bits = dtype.bits != 0 ? dtype.bits : 8 * dtype.byte_size;
  const auto half = static_cast<long double>(std::uint64_t{1} << (bits - 1));
  const long double lowest = dtype.kind == NumberKind::Signed ? -half : 0;
  const long double whole = std::trunc(value);
  if (std::isnan(value) || whole < lowest || whole >= lowest + (2 * half)) return Fit::Impossible;
  const std::uint64_t pattern = whole < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(whole))
                                          : static_cast<std::uint64_t>(whole);
  store(pattern & UINT64_MAX >> (64 - bits), dtype.byte_size, element);
  return whole == value ? Fit::Exact : Fit::Rounded;
}

}  // namespace

Fit encode(const Dtype& dtype, const Scalar& value, std::byte* element) {
  const std::complex<long double> number = widest(value);
  if (dtype.kind == NumberKind::Complex) {
    const std::int64_t part = dtype.byte_size / 2;
    return std::max(encode_real(*dtype.format, part, number.real(), element),
                    encode_real(*dtype.format, part, number.imag(), element + part));
  }
  if (number.imag() != 0) return Fit::Impossible;
  if (dtype.kind == NumberKind::Real)
    return encode_real(*dtype.format, dtype.byte_size, number.real(), element);
  if (dtype.kind != NumberKind::Bool) return encode_integer(dtype, number.real(), element);
  *element = static_cast<std::byte>(number.real() != 0);
  return number.real() == 0 || number.real() == 1 ? Fit::Exact : Fit::Rounded;
}

const Dtype* wider_dtype(const Dtype& dtype) {
  if (dtype.kind == NumberKind::Real && dtype.name != "float32" && dtype.byte_size <= 4)
    return &dtype_named("float32");
  if (dtype.kind == NumberKind::Bool || dtype.bits != 0)
    return &dtype_named(dtype.kind == NumberKind::Signed ? "int8" : "uint8");
  return dtype.name == "complex32" ? &dtype_named("complex64") : nullptr;
}

}  // namespace tensorloupe
