#include "core/scan/statistics/moments.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace tensorloupe {
namespace {

// `linear` and `squares` sum the distances from `origin`.
Moments about(std::int64_t count, const Wide& sum, const Wide& origin, const Wide& linear,
              const Wide& squares) {
  const Wide offset = linear / count;
  return {count, sum, origin, offset, std::max(squares - (linear * offset), Wide())};
}

double largest_of(const kernels::Bounds& bounds) { return std::max(-bounds.min, bounds.max); }

// For values whose squares overflow or underflow a float64. A power of two brings the largest near 1.
template <class T>
Moments rescaled(std::span<const T> values, std::int64_t count, const kernels::Bounds& bounds) {
  const double factor = std::ldexp(1.0, std::clamp(-std::ilogb(largest_of(bounds)), -1000, 1000));
  Wide sum;
  std::vector<double> scaled(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (std::isfinite(values[i])) sum += values[i];
    scaled[i] = values[i] * factor;
  }
  const auto mean = static_cast<double>(sum * factor / count);
  const kernels::Sums centred = kernels::sums_about(scaled, mean);
  const Wide unit = 1 / factor;
  return about(count, sum, unit * mean, unit * centred.linear, unit * unit * centred.squares);
}

std::int64_t finite_among(std::int64_t count, const kernels::Bounds& bounds) {
  return count - bounds.nan - bounds.posinf - bounds.neginf;
}

bool has_float64_squares(const kernels::Bounds& bounds) {
  return largest_of(bounds) <= 1e120 && largest_of(bounds) >= 1e-120;
}

// Where the mean is far from 0, it sums again about the mean: the chunk is still in the cache.
template <class T>
Moments of_floats(std::span<const T> values, const kernels::Sweep& sweep) {
  if (const auto quick = quick_moments(std::ssize(values), sweep)) return *quick;
  const std::int64_t count = finite_among(std::ssize(values), sweep.bounds);
  if (!has_float64_squares(sweep.bounds)) return rescaled(values, count, sweep.bounds);
  const double mean = sweep.sums.linear / static_cast<double>(count);
  const kernels::Sums centred = kernels::sums_about(values, mean);
  return about(count, sweep.sums.linear, mean, centred.linear, centred.squares);
}

// Subtracts in integers first, since a float64 cannot tell neighbours apart beyond 2^53.
template <class T>
Moments of_integers(std::span<const T> values, Int128 sum) {
  const std::int64_t count = std::ssize(values);
  const auto origin = static_cast<T>(sum / count);
  double squares = 0;
  for (const T value : values) {
    const auto distance = static_cast<double>(static_cast<std::uint64_t>(std::max(value, origin)) -
                                              static_cast<std::uint64_t>(std::min(value, origin)));
    squares += distance * distance;
  }
  return about(count, sum, origin, static_cast<std::int64_t>(sum % count), squares);
}

}  // namespace

// The pairwise update of Chan, Golub and LeVeque.
void Moments::merge(const Moments& other) {
  if (other.count == 0) return;
  if (count == 0) {
    *this = other;
    return;
  }
  const Wide difference = (other.origin - origin) + (other.offset - offset);
  const Wide share = Wide(other.count) / (count + other.count);
  spread += other.spread + (difference * difference * share * count);
  offset += difference * share;
  sum += other.sum;
  count += other.count;
}

void Moments::repeat(std::int64_t times) {
  count *= times;
  sum = sum * times;
  spread = spread * times;
}

Wide Moments::sum_of_squares() const { return count == 0 ? Wide() : spread + (sum / count * sum); }

// The spread is the difference of two sums, and loses the digits that they share. That is at most six bits
// while the mean is within eight standard deviations of 0.
std::optional<Moments> quick_moments(std::int64_t count, const kernels::Sums& sums) {
  const Moments quick = about(count, sums.linear, 0, sums.linear, sums.squares);
  return quick.spread * 64 >= sums.squares ? std::optional(quick) : std::nullopt;
}

std::optional<Moments> quick_moments(std::int64_t count, const kernels::Sweep& sweep) {
  const kernels::Bounds& bounds = sweep.bounds;
  count = finite_among(count, bounds);
  if (count == 0) return Moments{};
  if (bounds.min == bounds.max) return Moments{count, Wide(bounds.min) * count, bounds.min};
  return has_float64_squares(bounds) ? quick_moments(count, sweep.sums) : std::nullopt;
}

Moments moments_of(std::span<const float> values, const kernels::Sweep& sweep) {
  return of_floats(values, sweep);
}
Moments moments_of(std::span<const double> values, const kernels::Sweep& sweep) {
  return of_floats(values, sweep);
}
Moments moments_of(std::span<const std::int64_t> values, Int128 sum) { return of_integers(values, sum); }
Moments moments_of(std::span<const std::uint64_t> values, Int128 sum) { return of_integers(values, sum); }

}  // namespace tensorloupe
