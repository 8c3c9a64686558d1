#include "core/scan/tally.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace tensorloupe {
namespace {

enum class End : std::uint8_t { Low, High };

bool is_beyond(End end, const Scalar& value, const Scalar& best) {
  return end == End::Low ? is_less(value, best) : is_less(best, value);
}

void keep_first(std::optional<std::int64_t>& first, std::optional<std::int64_t> index) {
  if (index && (!first || *index < *first)) first = index;
}

void keep_extreme(End end, std::optional<Element>& best, const std::optional<Element>& offer) {
  if (!offer) return;
  if (!best || is_beyond(end, offer->value, best->value) ||
      (offer->index < best->index && !is_beyond(end, best->value, offer->value))) {
    best = offer;
  }
}

// Adds one chunk to a tally. The kernels find values but not places, so a place is searched for only when
// the chunk has a chance to improve on what the tally holds.
class ChunkAdder {
 public:
  ChunkAdder(Tally& tally, const Dtype& dtype, const Walk& walk, std::int64_t position,
             std::int64_t lowest_index)
      : tally_(tally), dtype_(dtype), walk_(walk), position_(position), lowest_index_(lowest_index) {}

  template <std::floating_point T>
  void add(std::span<const T> values) {
    const kernels::Sweep sweep = kernels::sweep(values);
    const kernels::Bounds& bounds = sweep.bounds;
    constexpr T kInfinity = std::numeric_limits<T>::infinity();
    add_special(values, std::numeric_limits<T>::quiet_NaN(), bounds.nan, tally_.nan, tally_.first_nan);
    add_special(values, kInfinity, bounds.posinf, tally_.posinf, tally_.first_posinf);
    add_special(values, -kInfinity, bounds.neginf, tally_.neginf, tally_.first_neginf);
    if (bounds.min > bounds.max) return;

    tally_.zeros += bounds.zeros;
    offer(End::Low, tally_.min, values, static_cast<T>(bounds.min));
    offer(End::High, tally_.max, values, static_cast<T>(bounds.max));
    tally_.real.merge(moments_of(values, sweep));
    // Exact: a chunk of 32-bit integers sums to less than 2^53.
    if (dtype_.is_integer()) tally_.integer_sum += static_cast<std::int64_t>(sweep.sums.linear);
  }

  template <std::integral T>
  void add(std::span<const T> values) {
    T min = values.front();
    T max = min;
    Int128 sum = 0;
    std::int64_t zeros = 0;
    for (const T value : values) {
      min = std::min(min, value);
      max = std::max(max, value);
      sum += value;
      zeros += value == 0 ? 1 : 0;
    }
    offer(End::Low, tally_.min, values, min);
    offer(End::High, tally_.max, values, max);
    tally_.zeros += zeros;
    tally_.real.merge(moments_of(values, sum));
    tally_.integer_sum += sum;
  }

  void add(std::span<const Complex> values) {
    std::vector<double> reals;
    std::vector<double> imaginaries;
    reals.reserve(values.size());
    imaginaries.reserve(values.size());
    constexpr long double kNone = std::numeric_limits<long double>::infinity();
    long double low = tally_.min ? squared_magnitude(std::get<Complex>(tally_.min->value)) : kNone;
    long double high = tally_.max ? squared_magnitude(std::get<Complex>(tally_.max->value)) : -kNone;
    const auto offer_tie = [&](End end, std::optional<Element>& best, bool is_tie, std::size_t offset) {
      if (!is_tie || may_be_earlier(best->index, offset))
        keep_extreme(end, best, Element{values[offset], index_at(offset)});
    };
    for (std::size_t offset = 0; offset < values.size(); ++offset) {
      const Complex value = values[offset];
      if (!is_finite(value)) {
        add_nonfinite(value, offset);
        continue;
      }
      reals.push_back(value.real());
      imaginaries.push_back(value.imag());
      const long double size = squared_magnitude(value);
      tally_.zeros += value == 0.0 ? 1 : 0;
      if (size <= low) offer_tie(End::Low, tally_.min, size == std::exchange(low, size), offset);
      if (size >= high) offer_tie(End::High, tally_.max, size == std::exchange(high, size), offset);
    }
    tally_.real.merge(moments_of(reals, kernels::sweep(reals)));
    tally_.imaginary.merge(moments_of(imaginaries, kernels::sweep(imaginaries)));
  }

 private:
  std::int64_t index_at(std::size_t offset) const {
    return walk_.index_at(position_ + static_cast<std::int64_t>(offset));
  }

  bool may_be_earlier(std::int64_t index, std::size_t offset) const {
    return lowest_index_ < index && index_at(offset) < index;
  }

  // Of the values equal to `wanted`, of which there is at least one: the one that comes first in C order.
  template <class T>
  Element first_match(std::span<const T> values, T wanted) const {
    std::size_t best_offset = 0;
    std::int64_t best_index = INT64_MAX;
    for (std::size_t offset = 0; offset < values.size();) {
      if constexpr (std::floating_point<T>) {
        offset += kernels::find(values.subspan(offset), wanted);
      } else {
        offset = std::ranges::find(values.subspan(offset), wanted) - values.begin();
      }
      if (offset == values.size()) break;
      if (const std::int64_t index = index_at(offset); index < best_index) {
        best_offset = offset;
        best_index = index;
      }
      offset = walk_.end_of_run(position_ + static_cast<std::int64_t>(offset)) - position_;
    }
    return {to_scalar(dtype_, values[best_offset]), best_index};
  }

  template <class T>
  void add_special(std::span<const T> values, T special, std::int64_t found, std::int64_t& count,
                   std::optional<std::int64_t>& first) const {
    count += found;
    if (found > 0 && (!first || lowest_index_ < *first))
      keep_first(first, first_match(values, special).index);
  }

  template <class T>
  void offer(End end, std::optional<Element>& best, std::span<const T> values, T extreme) const {
    if (best) {
      const Scalar value = to_scalar(dtype_, extreme);
      if (is_beyond(end, best->value, value)) return;
      if (!is_beyond(end, value, best->value) && best->index <= lowest_index_) return;
    }
    keep_extreme(end, best, first_match(values, extreme));
  }

  void add_nonfinite(Complex value, std::size_t offset) {
    const auto record = [&](std::int64_t& count, std::optional<std::int64_t>& first) {
      ++count;
      if (!first || may_be_earlier(*first, offset)) first = index_at(offset);
    };
    if (is_nan(value)) {
      record(tally_.nan, tally_.first_nan);
    } else if ((std::isinf(value.real()) ? value.real() : value.imag()) > 0) {
      record(tally_.posinf, tally_.first_posinf);
    } else {
      record(tally_.neginf, tally_.first_neginf);
    }
  }

  Tally& tally_;
  const Dtype& dtype_;
  const Walk& walk_;
  std::int64_t position_;      // Of the chunk's first element.
  std::int64_t lowest_index_;  // No element of the chunk has a lower one.
};

Scalar real_or_complex(const Dtype& dtype, long double real, long double imaginary) {
  if (dtype.kind != NumberKind::Complex) return static_cast<double>(real);
  return Complex(static_cast<double>(real), static_cast<double>(imaginary));
}

}  // namespace

void Tally::add(const Dtype& dtype, std::span<const std::byte> elements, BlockReader& reader,
                const Walk& walk, std::int64_t first_position) {
  const std::int64_t lowest_in_block = walk.index_at(first_position);
  reader.each_chunk(elements, [&](auto values, std::int64_t offset) {
    const std::int64_t position = first_position + offset;
    const bool ascending = walk.end_of_run(position) >= position + std::ssize(values);
    count += std::ssize(values);
    ChunkAdder(*this, dtype, walk, position, ascending ? walk.index_at(position) : lowest_in_block)
        .add(values);
  });
}

void Tally::merge(const Tally& other) {
  count += other.count;
  nan += other.nan;
  posinf += other.posinf;
  neginf += other.neginf;
  zeros += other.zeros;
  keep_first(first_nan, other.first_nan);
  keep_first(first_posinf, other.first_posinf);
  keep_first(first_neginf, other.first_neginf);
  keep_extreme(End::Low, min, other.min);
  keep_extreme(End::High, max, other.max);
  real.merge(other.real);
  imaginary.merge(other.imaginary);
  integer_sum += other.integer_sum;
}

void Tally::repeat(std::int64_t times) {
  for (std::int64_t* counter : {&count, &nan, &posinf, &neginf, &zeros}) *counter *= times;
  real.repeat(times);
  imaginary.repeat(times);
  integer_sum *= times;
}

Scalar Tally::sum(const Dtype& dtype) const {
  if (!dtype.is_integer()) return real_or_complex(dtype, real.sum, imaginary.sum);
  if (integer_sum < INT64_MIN || integer_sum > Int128{UINT64_MAX}) return static_cast<double>(integer_sum);
  if (integer_sum < 0) return static_cast<std::int64_t>(integer_sum);
  return static_cast<std::uint64_t>(integer_sum);
}

double Tally::l2() const {
  return static_cast<double>(std::sqrt(real.sum_of_squares() + imaginary.sum_of_squares()));
}

std::optional<Scalar> Tally::mean(const Dtype& dtype) const {
  if (finite() == 0) return std::nullopt;
  const long double total = dtype.is_integer() ? static_cast<long double>(integer_sum) : real.sum;
  return real_or_complex(dtype, total / finite(), imaginary.sum / finite());
}

std::optional<double> Tally::standard_deviation() const {
  if (finite() == 0) return std::nullopt;
  return static_cast<double>(std::sqrt((real.spread + imaginary.spread) / finite()));
}

}  // namespace tensorloupe
