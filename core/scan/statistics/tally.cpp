#include "core/scan/statistics/tally.h"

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
    tally_.add_counts(dtype_, sweep, moments_of(values, sweep));
    place(values, sweep.bounds);
  }

  // Whether `place` could change anything, by the bounds of this chunk or of a stretch around it.
  template <class T>
  bool may_place(const kernels::Bounds& bounds) const {
    return may_be_first(bounds.nan, tally_.first_nan) || may_be_first(bounds.posinf, tally_.first_posinf) ||
           may_be_first(bounds.neginf, tally_.first_neginf) ||
           (bounds.min <= bounds.max && (may_be_best(End::Low, tally_.min, static_cast<T>(bounds.min)) ||
                                         may_be_best(End::High, tally_.max, static_cast<T>(bounds.max))));
  }

  template <class T>
  void place(std::span<const T> values, const kernels::Bounds& bounds) {
    if constexpr (std::floating_point<T>) {
      constexpr T kInfinity = std::numeric_limits<T>::infinity();
      place_special(values, std::numeric_limits<T>::quiet_NaN(), bounds.nan, tally_.first_nan);
      place_special(values, kInfinity, bounds.posinf, tally_.first_posinf);
      place_special(values, -kInfinity, bounds.neginf, tally_.first_neginf);
    }
    if (bounds.min > bounds.max) return;
    offer(End::Low, tally_.min, values, static_cast<T>(bounds.min));
    offer(End::High, tally_.max, values, static_cast<T>(bounds.max));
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
    Wide low = tally_.min ? squared_magnitude(std::get<Complex>(tally_.min->value)) : HUGE_VAL;
    Wide high = tally_.max ? squared_magnitude(std::get<Complex>(tally_.max->value)) : -1;
    std::pair<double, double> inside;  // Norms in float64 between these are of no extreme.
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
      tally_.zeros += value == 0.0 ? 1 : 0;
      if (std::norm(value) > inside.first && std::norm(value) < inside.second) continue;
      const Wide size = value == 0.0 ? Wide() : squared_magnitude(value);
      if (size <= low) offer_tie(End::Low, tally_.min, size == std::exchange(low, size), offset);
      if (size >= high) offer_tie(End::High, tally_.max, size == std::exchange(high, size), offset);
      inside = {(static_cast<double>(low) * (1 + 0x1p-50)) + 0x1p-1000,
                std::min(static_cast<double>(high), 0x1p1000) * (1 - 0x1p-50)};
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

  // Of the values equal to `wanted`, the one that comes first in C order.
  template <class T>
  std::optional<Element> first_match(std::span<const T> values, T wanted) const {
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
    if (best_index == INT64_MAX) return std::nullopt;
    return Element{to_scalar(dtype_, values[best_offset]), best_index};
  }

  bool may_be_first(std::int64_t found, std::optional<std::int64_t> first) const {
    return found > 0 && (!first || lowest_index_ < *first);
  }

  template <class T>
  bool may_be_best(End end, const std::optional<Element>& best, T extreme) const {
    if (!best) return true;
    const Scalar value = to_scalar(dtype_, extreme);
    return is_beyond(end, value, best->value) ||
           (!is_beyond(end, best->value, value) && lowest_index_ < best->index);
  }

  template <class T>
  void place_special(std::span<const T> values, T special, std::int64_t found,
                     std::optional<std::int64_t>& first) const {
    if (!may_be_first(found, first)) return;
    if (const std::optional<Element> match = first_match(values, special)) keep_first(first, match->index);
  }

  template <class T>
  void offer(End end, std::optional<Element>& best, std::span<const T> values, T extreme) const {
    if (may_be_best(end, best, extreme)) keep_extreme(end, best, first_match(values, extreme));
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

// Adds stretches of one block to a tally. Most need no decoding: one kernel takes them as they are stored.
class BlockAdder {
 public:
  BlockAdder(const StoredBlock& block, const Walk& walk, std::int64_t first_position)
      : block_(block),
        dtype_(block.dtype()),
        walk_(walk),
        first_position_(first_position),
        lowest_in_block_(walk.index_at(first_position)) {}

  void add_decoded(Tally& tally, std::int64_t first, std::int64_t count) const {
    block_.each_chunk(first, count, [&](auto values, std::int64_t offset) {
      adder(tally, offset, std::ssize(values)).add(values);
    });
  }

  // False, with nothing added, if they must be decoded.
  bool add_stored(Tally& tally, std::int64_t first, std::int64_t count) const {
    if (dtype_.kind == NumberKind::Complex && dtype_.format == &kFloat32)
      return add_complex(tally, first, count);
    const auto sweep = block_.sweep(first, count, tally.nan + tally.posinf + tally.neginf != 0);
    const std::optional<Moments> moments = sweep ? quick_moments(count, *sweep) : std::nullopt;
    if (!sweep || !moments) return false;
    tally.add_counts(dtype_, *sweep, *moments);
    if (dtype_.is_integer() && dtype_.byte_size == 8) {
      place<std::int64_t>(tally, first, count, sweep->bounds);
    } else if (dtype_.byte_size == 8) {
      place<double>(tally, first, count, sweep->bounds);
    } else {
      place<float>(tally, first, count, sweep->bounds);
    }
    return true;
  }

 private:
  std::int64_t lowest_index(std::int64_t offset, std::int64_t count) const {
    const std::int64_t position = first_position_ + offset;
    return walk_.end_of_run(position) >= position + count ? walk_.index_at(position) : lowest_in_block_;
  }

  ChunkAdder adder(Tally& tally, std::int64_t offset, std::int64_t count) const {
    return {tally, dtype_, walk_, first_position_ + offset, lowest_index(offset, count)};
  }

  template <class T>
  void place(Tally& tally, std::int64_t first, std::int64_t count, const kernels::Bounds& bounds) const {
    const std::int64_t end = first + count;
    for (std::int64_t offset = first; offset < end; offset += BlockReader::kChunkElements) {
      if (!adder(tally, offset, end - offset).may_place<T>(bounds)) return;
      const std::int64_t length = std::min(BlockReader::kChunkElements, end - offset);
      ChunkAdder chunk = adder(tally, offset, length);
      if (chunk.may_place<T>(bounds))
        chunk.place(std::get<std::span<const T>>(block_.decode(offset, length)), bounds);
    }
  }

  bool add_complex(Tally& tally, std::int64_t first, std::int64_t count) const {
    const auto sweep = kernels::sweep_complex64(block_.bytes(first, count));
    const auto real = sweep ? quick_moments(count, sweep->real) : std::nullopt;
    const auto imaginary = sweep ? quick_moments(count, sweep->imaginary) : std::nullopt;
    if (!sweep || !real || !imaginary) return false;
    tally.zeros += sweep->bounds.zeros;
    tally.real.merge(*real);
    tally.imaginary.merge(*imaginary);

    // Rounding keeps the order of magnitudes, but may make two equal. A 0 is exact.
    const auto size_of = [](const Element& element) { return std::norm(std::get<Complex>(element.value)); };
    const bool is_settled =
        tally.min && tally.max && sweep->bounds.max < size_of(*tally.max) * (1 - 0x1p-50) &&
        (size_of(*tally.min) == 0 ? sweep->bounds.zeros == 0 || tally.min->index <= lowest_index(first, count)
                                  : sweep->bounds.min > size_of(*tally.min) * (1 + 0x1p-50));
    if (is_settled) return true;
    Tally places = tally.places();
    add_decoded(places, first, count);
    tally.merge(places.places());
    return true;
  }

  const StoredBlock& block_;
  const Dtype& dtype_;
  const Walk& walk_;
  std::int64_t first_position_;
  std::int64_t lowest_in_block_;
};

Scalar real_or_complex(const Dtype& dtype, const Wide& real, const Wide& imaginary) {
  if (dtype.kind != NumberKind::Complex) return static_cast<double>(real);
  return Complex(static_cast<double>(real), static_cast<double>(imaginary));
}

}  // namespace

void Tally::add(const StoredBlock& block, const Walk& walk, std::int64_t first_position) {
  const BlockAdder adder(block, walk, first_position);
  count += block.count();
  for (std::int64_t done = 0; done < block.count();) {
    const std::int64_t whole = block.stretch_at(done);
    const std::int64_t length = whole != 0 ? whole : block.count() - done;
    if (whole == 0 || !adder.add_stored(*this, done, length)) adder.add_decoded(*this, done, length);
    done += length;
  }
}

void Tally::add_counts(const Dtype& dtype, const kernels::Sweep& sweep, const Moments& moments) {
  nan += sweep.bounds.nan;
  posinf += sweep.bounds.posinf;
  neginf += sweep.bounds.neginf;
  zeros += sweep.bounds.zeros;
  real.merge(moments);
  if (dtype.is_integer()) integer_sum += static_cast<std::int64_t>(sweep.sums.linear);
}

Tally Tally::places() const {
  return {.first_nan = first_nan,
          .first_posinf = first_posinf,
          .first_neginf = first_neginf,
          .min = min,
          .max = max};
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
  return static_cast<double>(sqrt(real.sum_of_squares() + imaginary.sum_of_squares()));
}

std::optional<Scalar> Tally::mean(const Dtype& dtype) const {
  if (finite() == 0) return std::nullopt;
  const Wide total = dtype.is_integer() ? integer_sum : real.sum;
  return real_or_complex(dtype, total / finite(), imaginary.sum / finite());
}

std::optional<double> Tally::standard_deviation() const {
  if (finite() == 0) return std::nullopt;
  return static_cast<double>(sqrt((real.spread + imaginary.spread) / finite()));
}

}  // namespace tensorloupe
