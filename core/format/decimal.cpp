#include "core/format/decimal.h"

#include <array>
#include <charconv>
#include <cmath>

namespace tensorloupe {
namespace {

template <class Number, class... Options>
std::string chars(Number value, Options... options) {
  std::array<char, 512> buffer;
  return {buffer.data(), std::to_chars(buffer.data(), buffer.data() + buffer.size(), value, options...).ptr};
}

double parse(const std::string& text) {
  double value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

Decimal split(const std::string& text) {
  const std::size_t exponent_at = text.find('e');
  const std::string mantissa = text.substr(0, exponent_at);
  const std::size_t point = mantissa.find('.');
  return {mantissa.substr(0, point), point == std::string::npos ? "" : mantissa.substr(point + 1),
          exponent_at == std::string::npos ? 0 : std::stoi(text.substr(exponent_at + 1))};
}

Decimal trimmed(Decimal decimal) {
  decimal.fraction.erase(decimal.fraction.find_last_not_of('0') + 1);
  return decimal;
}

// The number with the fewest digits that rounds to this float16. The standard library has that for float
// and double only; and since it has at most five digits, it is a double's shortest form as well.
double shortest_for_half(double value) {
  if (value == 0) return value;
  const double size = std::abs(value);
  const int exponent = std::max(std::ilogb(size), -14);
  const double gap_above = std::ldexp(1.0, exponent - 10);
  const double gap_below = exponent > -14 && size == std::ldexp(1.0, exponent) ? gap_above / 2 : gap_above;
  const auto rounds_back = [&](double text) {
    return size - gap_below / 2 < text && text < size + gap_above / 2;
  };
  for (int places = 0; places < 5; ++places) {
    // At a power of two the nearest candidate may fall into the narrow gap below, and the next one fit.
    for (const double centre : {size, size + ((gap_above - gap_below) / 4)}) {
      const double candidate = parse(chars(centre, std::chars_format::scientific, places));
      if (rounds_back(candidate)) return std::copysign(candidate, value);
    }
  }
  return value;
}

Decimal shortest(double value, Digits digits, std::chars_format format) {
  if (digits == Digits::Single) return split(chars(static_cast<float>(value), format));
  return split(chars(digits == Digits::Half ? shortest_for_half(value) : value, format));
}

}  // namespace

Decimal positional(double value, Digits digits, int precision) {
  Decimal fewest = shortest(value, digits, std::chars_format::fixed);
  // A whole number keeps all its digits: the largest float16 is 65504, not 65500.
  const bool is_whole = fewest.fraction.empty();
  if (!is_whole && std::ssize(fewest.fraction) <= precision) return fewest;
  return trimmed(split(chars(value, std::chars_format::fixed, is_whole ? 0 : precision)));
}

Decimal scientific(double value, Digits digits, int precision) {
  Decimal fewest = shortest(value, digits, std::chars_format::scientific);
  if (std::ssize(fewest.fraction) <= precision) return fewest;
  return trimmed(split(chars(value, std::chars_format::scientific, precision)));
}

Decimal scientific_padded(double value, Digits digits, int places) {
  Decimal fewest = shortest(value, digits, std::chars_format::scientific);
  if (std::ssize(fewest.fraction) == places) return fewest;
  return split(chars(value, std::chars_format::scientific, places));
}

}  // namespace tensorloupe
