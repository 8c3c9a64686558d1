#include "core/dtype/scalar.h"

#include <algorithm>
#include <cmath>

namespace tensorloupe {

bool is_nan(const Scalar& value) {
  const Complex number = to_complex(value);
  return std::isnan(number.real()) || std::isnan(number.imag());
}

bool is_less(const Scalar& left, const Scalar& right) {
  return std::visit(
      [&]<class T>(const T& value) {
        if constexpr (std::is_same_v<T, Complex>) {
          return squared_magnitude(value) < squared_magnitude(std::get<T>(right));
        } else {
          return value < std::get<T>(right);
        }
      },
      left);
}

Complex to_complex(const Scalar& value) {
  return std::visit([](auto number) { return Complex(number); }, value);
}

Int128 to_integer(const Scalar& value) {
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return *integer;
  if (const auto* integer = std::get_if<std::uint64_t>(&value)) return *integer;
  return static_cast<Int128>(std::clamp(to_complex(value).real(), -0x1p126, 0x1p126));
}

double to_double(const Scalar& value) {
  const Complex number = to_complex(value);
  return std::holds_alternative<Complex>(value) ? std::abs(number) : number.real();
}

}  // namespace tensorloupe
