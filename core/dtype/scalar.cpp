#include "core/dtype/scalar.h"

#include <cmath>

namespace tensorloupe {

bool is_nan(const Scalar& value) {
  if (const auto* complex = std::get_if<Complex>(&value)) {
    return std::isnan(complex->real()) || std::isnan(complex->imag());
  }
  return std::isnan(to_double(value));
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

std::complex<long double> widest(const Scalar& value) {
  return std::visit([](const auto& number) { return std::complex<long double>(number); }, value);
}

double to_double(const Scalar& value) {
  return std::visit(
      []<class T>(const T& number) {
        if constexpr (std::is_same_v<T, Complex>) {
          return std::abs(number);
        } else {
          return static_cast<double>(number);
        }
      },
      value);
}

}  // namespace tensorloupe
