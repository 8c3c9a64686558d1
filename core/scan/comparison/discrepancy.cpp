#include "core/scan/comparison/discrepancy.h"

#include <algorithm>
#include <bit>

#include "core/scan/kernels/plain_kernels.h"

namespace tensorloupe {
namespace {

using WideComplex = std::complex<long double>;

bool has_nan(WideComplex value) { return std::isnan(value.real()) || std::isnan(value.imag()); }
bool has_inf(WideComplex value) { return std::isinf(value.real()) || std::isinf(value.imag()); }
long double size_of(WideComplex value) {
  return std::sqrt((value.real() * value.real()) + (value.imag() * value.imag()));
}
long double dot(WideComplex left, WideComplex right) {
  return (left.real() * right.real()) + (left.imag() * right.imag());
}

bool has_nan(std::floating_point auto value) { return std::isnan(value); }
bool has_inf(std::floating_point auto value) { return std::isinf(value); }
long double size_of(long double value) { return std::abs(value); }
long double dot(long double left, long double right) { return left * right; }

template <class T>
bool holds(const Chunk& chunk) {
  return std::holds_alternative<std::span<const T>>(chunk);
}

template <class T>
std::span<const T> widened(const Chunk& chunk, double scale, std::vector<T>& buffer) {
  return std::visit(
      [&]<class Narrow>(std::span<const Narrow> values) -> std::span<const T> {
        if constexpr (std::is_same_v<Narrow, T>) {
          if (scale == 1) return values;
        }
        if constexpr (std::is_constructible_v<T, Narrow>) {
          buffer.resize(values.size());
          std::ranges::transform(values, buffer.begin(), [](Narrow value) { return static_cast<T>(value); });
          for (std::size_t i = 0; scale != 1 && i < buffer.size(); ++i) buffer[i] *= scale;
        }
        return buffer;
      },
      chunk);
}

template <class T>
T smallest_normal(const FloatFormat& format) {
  return std::max(std::ldexp(T{1}, format.lowest_exponent()), std::numeric_limits<T>::min());
}

template <class T>
double as_ulps(std::uint64_t steps, const FloatFormat& format) {
  return static_cast<double>(steps) /
         static_cast<double>(std::uint64_t{1} << (std::numeric_limits<T>::digits - 1 - format.fraction_bits));
}

}  // namespace

std::int64_t next_mark(std::span<const std::uint64_t> marks, std::int64_t from) {
  for (; from < 64 * std::ssize(marks); from = (from | 63) + 1) {
    if (const std::uint64_t rest = marks[from / 64] >> (from % 64); rest != 0)
      return from + std::countr_zero(rest);
  }
  return 64 * std::ssize(marks);
}

void Discrepancy::merge(const Discrepancy& other) {
  for (const auto member : {&Discrepancy::mismatches, &Discrepancy::actual_nan, &Discrepancy::expected_nan,
                            &Discrepancy::actual_inf, &Discrepancy::expected_inf})
    (this->*member).add((other.*member).count, (other.*member).first);
  last_mismatch = std::max(last_mismatch, other.last_mismatch);
  finite += other.finite;
  errors += other.errors;
  error_squares += other.error_squares;
  actual_squares += other.actual_squares;
  expected_squares += other.expected_squares;
  products += other.products;
  max_abs = std::max(max_abs, other.max_abs);
  max_rel = std::max(max_rel, other.max_rel);
  max_ulps = std::max(max_ulps, other.max_ulps);
  if (other.worst_error > worst_error) {
    worst_error = other.worst_error;
    worst = other.worst;
  }
}

// In long double, which holds any 64-bit integer and the square of any float64.
template <class T>
void ChunkComparer::add_pair(T actual, T expected, std::size_t offset, Discrepancy& total) {
  using Wide = std::conditional_t<std::is_floating_point_v<T>, long double, WideComplex>;
  const std::int64_t index = first_index_ + static_cast<std::int64_t>(offset);
  bool is_far = false;
  if (has_nan(actual) || has_nan(expected)) {
    is_far = has_nan(actual) != has_nan(expected);
    if (is_far) (has_nan(actual) ? total.actual_nan : total.expected_nan).add(1, index);
  } else if (has_inf(actual) || has_inf(expected)) {
    is_far = actual != expected;
    if (is_far && has_inf(actual)) total.actual_inf.add(1, index);
    if (is_far && has_inf(expected)) total.expected_inf.add(1, index);
  } else {
    const Wide a = actual;
    const Wide b = expected;
    const long double error = size_of(a - b);
    const long double size = size_of(b);
    is_far = error > tolerance_.atol + (tolerance_.rtol * size);
    ++total.finite;
    total.errors += error;
    total.error_squares += error * error;
    total.actual_squares += dot(a, a);
    total.expected_squares += dot(b, b);
    total.products += dot(a, b);
    total.max_abs = std::max(total.max_abs, error);
    if (size != 0 && error > total.max_rel * size) total.max_rel = error / size;
    if (is_far && error > total.worst_error) {
      total.worst_error = error;
      total.worst = index;
    }
    if constexpr (sizeof(T) <= sizeof(double)) {
      if (ulp_format_ != nullptr && error != 0) {
        const auto steps = kernels::plain::steps_apart(actual, expected, smallest_normal<T>(*ulp_format_));
        total.max_ulps = std::max(total.max_ulps, as_ulps<T>(steps, *ulp_format_));
      }
    }
  }
  if (is_far) marks_[offset / 64] |= std::uint64_t{1} << (offset % 64);
}

// False where float64 sums do not serve: a value is not finite, or squares overflow or vanish.
template <class T>
bool ChunkComparer::add_by_kernel(std::span<const T> actual, std::span<const T> expected,
                                  Discrepancy& total) {
  const std::span marks = std::span(marks_).first(actual.size() / 64);
  const kernels::Differences sums = kernels::differences(actual.data(), expected.data(), marks, tolerance_,
                                                         static_cast<double>(total.max_rel));
  constexpr double kTiny = 1e-280;
  const bool is_tiny =
      std::is_same_v<T, double> && (std::min(sums.actual_squares, sums.expected_squares) < kTiny ||
                                    (sums.errors != 0 && sums.error_squares < kTiny));
  if (is_tiny ||
      !std::isfinite(sums.actual_squares + sums.expected_squares + sums.error_squares + sums.max_rel)) {
    std::ranges::fill(marks, 0);
    return false;
  }
  Discrepancy part{.finite = std::ssize(actual),
                   .errors = sums.errors,
                   .error_squares = sums.error_squares,
                   .actual_squares = sums.actual_squares,
                   .expected_squares = sums.expected_squares,
                   .products = sums.products,
                   .max_abs = sums.max_abs,
                   .max_rel = sums.max_rel};
  if (ulp_format_ != nullptr && sums.errors != 0) {
    part.max_ulps = as_ulps<T>(kernels::most_steps_apart(actual, expected, smallest_normal<T>(*ulp_format_)),
                               *ulp_format_);
  }
  if (sums.worst > total.worst_error) {
    std::int64_t at = next_mark(marks, 0);
    while (std::abs(double{actual[at]} - double{expected[at]}) != sums.worst) at = next_mark(marks, at + 1);
    part.worst_error = sums.worst;
    part.worst = first_index_ + at;
  }
  total.merge(part);
  return true;
}

template <class T>
void ChunkComparer::add_values(std::span<const T> actual, std::span<const T> expected, Discrepancy& total) {
  std::size_t done = 0;
  if constexpr (sizeof(T) <= sizeof(double)) {
    const std::size_t whole = actual.size() / 64 * 64;
    if (add_by_kernel(actual.first(whole), expected.first(whole), total)) done = whole;
  }
  for (; done < actual.size(); ++done) add_pair(actual[done], expected[done], done, total);
}

template <class T>
void ChunkComparer::add_widened(const Chunk& actual, const Chunk& expected, Discrepancy& total) {
  auto& [left, right] = std::get<Buffers<T>>(buffers_);
  add_values(widened(actual, 1, left), widened(expected, scale_, right), total);
}

std::span<const std::uint64_t> ChunkComparer::add(const Chunk& actual, const Chunk& expected,
                                                  std::int64_t first_index, Discrepancy& total) {
  first_index_ = first_index;
  marks_.fill(0);
  const auto is_real = [](const Chunk& chunk) { return holds<float>(chunk) || holds<double>(chunk); };
  if (holds<float>(actual) && holds<float>(expected) && scale_ == 1) {
    add_values(std::get<std::span<const float>>(actual), std::get<std::span<const float>>(expected), total);
  } else if (is_real(actual) && is_real(expected)) {
    add_widened<double>(actual, expected, total);
  } else if (holds<Complex>(actual) || holds<Complex>(expected)) {
    add_widened<WideComplex>(actual, expected, total);
  } else {
    add_widened<long double>(actual, expected, total);
  }

  std::int64_t count = 0;
  for (std::int64_t word = 0; word < std::ssize(marks_); ++word) {
    if (marks_[word] == 0) continue;
    count += std::popcount(marks_[word]);
    total.last_mismatch = first_index + (64 * word) + 63 - std::countl_zero(marks_[word]);
  }
  if (count == 0) return {};
  total.mismatches.add(count, first_index + next_mark(marks_, 0));
  return marks_;
}

}  // namespace tensorloupe
