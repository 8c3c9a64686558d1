#include "core/scan/comparison/discrepancy.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/scan/kernels/plain_kernels.h"
#include "core/scan/statistics/plotted.h"

namespace tensorloupe {
namespace {

// In a chunk this short, speed is no concern, and the sums may as well be right to their last digit.
constexpr std::size_t kFewPairs = 256;

// A complex number. std::complex takes only the built-in types.
template <class Real>
struct Parts {
  Real real;
  Real imag;

  Real dot(const Parts& other) const { return (real * other.real) + (imag * other.imag); }
  Real size() const {
    using std::abs, std::sqrt;
    return imag == 0 ? abs(real) : sqrt(dot(*this));
  }
};

template <class Real>
void add_terms(auto& sums, const Parts<Real>& actual, const Parts<Real>& expected, Real error, Real size) {
  sums.errors += error;
  sums.error_squares += error * error;
  sums.actual_squares += actual.dot(actual);
  sums.expected_squares += expected.dot(expected);
  sums.products += actual.dot(expected);
  sums.max_abs = std::max(sums.max_abs, error);
  if (size != 0) sums.max_rel = std::max(sums.max_rel, error / size);
}

void add_sums(Discrepancy& total, const auto& sums) {
  total.errors += sums.errors;
  total.error_squares += sums.error_squares;
  total.actual_squares += sums.actual_squares;
  total.expected_squares += sums.expected_squares;
  total.products += sums.products;
  total.max_abs = std::max<Wide>(total.max_abs, sums.max_abs);
  total.max_rel = std::max<Wide>(total.max_rel, sums.max_rel);
}

void keep_worst(Discrepancy& total, const Wide& error, std::int64_t index) {
  if (error > total.worst_error) std::tie(total.worst_error, total.worst) = std::pair(error, index);
}

// These two return whether the pair mismatches.
bool add_nonfinite(Complex actual, Complex expected, std::int64_t index, Discrepancy& total) {
  if (has_nan(actual) ? has_nan(expected) : actual == expected) return false;
  if (has_nan(actual) || has_nan(expected)) {
    (has_nan(actual) ? total.actual_nan : total.expected_nan).add(1, index);
  } else {
    if (!is_finite(actual)) total.actual_inf.add(1, index);
    if (!is_finite(expected)) total.expected_inf.add(1, index);
  }
  return true;
}

bool add_exactly(const Parts<Wide>& actual, const Parts<Wide>& expected, Tolerance tolerance,
                 std::int64_t index, Discrepancy& total) {
  const Wide error = Parts<Wide>{actual.real - expected.real, actual.imag - expected.imag}.size().rounded();
  const Wide size = expected.size();
  add_terms(total, actual, expected, error, size);
  const bool is_far = error > tolerance.atol + (tolerance.rtol * size);
  if (is_far) keep_worst(total, error, index);
  return is_far;
}

// Whether float64 has the range for the squares of such values, and of their differences.
template <class T>
bool is_moderate(T value) {
  if constexpr (std::is_same_v<T, Complex>) return is_moderate(value.real()) && is_moderate(value.imag());
  const double size = std::abs(std::real(value));
  return !std::is_same_v<T, double> || size == 0 || (size > 0x1p-400 && size < 0x1p400);
}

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
  add_sums(*this, other);
  max_ulps = std::max(max_ulps, other.max_ulps);
  keep_worst(*this, other.worst_error, other.worst);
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
  total.finite += std::ssize(actual);
  add_sums(total, sums);
  if (ulp_format_ != nullptr && sums.errors != 0) {
    const auto steps = kernels::most_steps_apart(actual, expected, smallest_normal<T>(*ulp_format_));
    total.max_ulps = std::max(total.max_ulps, as_ulps<T>(steps, *ulp_format_));
  }
  if (sums.worst > total.worst_error) {
    std::int64_t at = next_mark(marks, 0);
    while (std::abs(double{actual[at]} - double{expected[at]}) != sums.worst) at = next_mark(marks, at + 1);
    keep_worst(total, sums.worst, first_index_ + at);
  }
  return true;
}

template <class Left, class Right>
void ChunkComparer::add_values(std::span<const Left> actual, std::span<const Right> expected,
                               Discrepancy& total) {
  constexpr bool kAreFloats = std::is_same_v<Left, Right> && std::is_floating_point_v<Left>;
  std::size_t offset = 0;
  if constexpr (kAreFloats) {
    const std::size_t whole = actual.size() / 64 * 64;
    if (add_by_kernel(actual.first(whole), expected.first(whole), total)) offset = whole;
  }
  kernels::Differences sums;
  for (; offset < actual.size(); ++offset) {
    // Short runs collect little rounding.
    if (offset % 64 == 0) add_sums(total, std::exchange(sums, {.worst = sums.worst}));
    const Left left = actual[offset];
    const Right right = expected[offset];
    const std::int64_t index = first_index_ + static_cast<std::int64_t>(offset);
    const auto mark = [&](bool is_far) { marks_[offset / 64] |= std::uint64_t{is_far} << (offset % 64); };
    if (!is_finite(left) || !is_finite(right)) {
      mark(add_nonfinite(Complex(left), Complex(right), index, total));
      continue;
    }
    ++total.finite;
    if constexpr (kAreFloats) {
      if (ulp_format_ != nullptr && left != right) {
        const auto steps = kernels::plain::steps_apart(left, right, smallest_normal<Left>(*ulp_format_));
        total.max_ulps = std::max(total.max_ulps, as_ulps<Left>(steps, *ulp_format_));
      }
    }
    const Parts<double> a{std::real(left), std::imag(left)};
    const Parts<double> b{std::real(right), std::imag(right)};
    const Complex apart = difference(left, right);
    const double error = Parts<double>{apart.real(), apart.imag()}.size();
    const double size = b.size();
    const double bound = tolerance_.atol + (tolerance_.rtol * size);
    // Float64 serves unless its rounding could decide the verdict, or which mismatch is the worst.
    const bool is_near_bound = std::abs(error - bound) < bound * 0x1p-48;
    const bool is_close_call = error < 0x1p53 ? is_near_bound && tolerance_.rtol != 0
                                              : is_near_bound || error >= std::max(sums.worst, bound);
    if (actual.size() < kFewPairs || is_close_call || !is_moderate(left) || !is_moderate(right)) {
      mark(add_exactly({real_part(left), a.imag}, {real_part(right), b.imag}, tolerance_, index, total));
      sums.worst = static_cast<double>(total.worst_error);
      continue;
    }
    add_terms(sums, a, b, error, size);
    mark(error > bound);
    if (error > sums.worst && error > bound) keep_worst(total, sums.worst = error, index);
  }
  add_sums(total, sums);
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
  if (scale_ == 1 && (actual.index() == expected.index() || !is_real(actual) || !is_real(expected))) {
    std::visit([&](auto left, auto right) { add_values(left, right, total); }, actual, expected);
  } else if (holds<Complex>(actual) || holds<Complex>(expected)) {
    add_widened<Complex>(actual, expected, total);
  } else {
    add_widened<double>(actual, expected, total);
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
