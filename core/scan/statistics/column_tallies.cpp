#include "core/scan/statistics/column_tallies.h"

#include <algorithm>
#include <cmath>

namespace tensorloupe {
namespace {

// The kernel goes down the columns, and the L1 cache has room for this many lines that are a power of two
// apart.
constexpr std::int64_t kRowsAtOnce = 8;

// Sums stay in float64 for at least this many rows, and under twice as many.
constexpr std::int64_t kRowsPerSum = 4096;

}  // namespace

bool ColumnTallies::takes(const Dtype& dtype, const Walk& walk) {
  const Chunk chunk = BlockReader::empty_chunk(dtype);
  return (std::holds_alternative<std::span<const float>>(chunk) ||
          std::holds_alternative<std::span<const double>>(chunk)) &&
         walk.end_of_run(0) == walk.element_count();
}

ColumnTallies::ColumnTallies(const Dtype& dtype, const Walk& walk, std::span<Tally> tallies)
    : dtype_(dtype),
      walk_(walk),
      tallies_(tallies),
      min_(tallies.size(), HUGE_VAL),
      max_(tallies.size(), -HUGE_VAL),
      linear_(tallies.size()),
      squares_(tallies.size()),
      zeros_(tallies.size()),
      unusual_(tallies.size()) {}

void ColumnTallies::note(std::size_t column, double value, std::int64_t row) {
  Tally& tally = tallies_[column];
  const auto special = [&](std::int64_t& count, std::optional<std::int64_t>& first) {
    if (count++ == 0) first = walk_.index_at(row);
  };
  if (std::isnan(value)) return special(tally.nan, tally.first_nan);
  if (std::isinf(value))
    return value > 0 ? special(tally.posinf, tally.first_posinf) : special(tally.neginf, tally.first_neginf);
  const Element element{to_scalar(dtype_, value), walk_.index_at(row)};
  if (value < min_[column]) std::tie(min_[column], tally.min) = std::pair(value, element);
  if (value > max_[column]) std::tie(max_[column], tally.max) = std::pair(value, element);
}

template <class T>
void ColumnTallies::add_values(std::span<const T> rows) {
  const std::size_t width = tallies_.size();
  const std::size_t count = kernels::add_rows(rows, {min_, max_, linear_, squares_, zeros_}, unusual_);
  for (const std::size_t column : std::span(unusual_).first(count)) {
    std::int64_t row = rows_;
    for (std::size_t at = column; at < rows.size(); at += width, ++row) {
      const bool is_usual = rows[at] >= min_[column] && rows[at] <= max_[column];
      if (!is_usual) note(column, rows[at], row);
    }
  }
  rows_ += static_cast<std::int64_t>(rows.size() / width);
}

bool ColumnTallies::settle() {
  for (std::size_t column = 0; column < tallies_.size(); ++column) {
    Tally& tally = tallies_[column];
    const std::int64_t finite = rows_ - tally.nan - tally.posinf - tally.neginf - tally.finite();
    const kernels::Sweep sweep{{min_[column], max_[column], static_cast<std::int64_t>(zeros_[column])},
                               {linear_[column], squares_[column]}};
    const std::optional<Moments> moments = quick_moments(finite, sweep);
    if (!moments) return false;
    tally.count = rows_;
    tally.add_counts(dtype_, sweep, *moments);
  }
  for (auto* sums : {&linear_, &squares_, &zeros_}) std::ranges::fill(*sums, 0);
  settled_rows_ = rows_;
  return true;
}

bool ColumnTallies::add(std::span<const std::byte> rows, BlockReader& reader) {
  const std::size_t step = kRowsAtOnce * tallies_.size() * dtype_.byte_size;
  for (std::size_t at = 0; at < rows.size(); at += step) {
    const auto count = static_cast<std::int64_t>(std::min(step, rows.size() - at)) / dtype_.byte_size;
    const Chunk chunk = reader.decode(&rows[at], count);
    if (const auto* floats = std::get_if<std::span<const float>>(&chunk)) {
      add_values(*floats);
    } else {
      add_values(std::get<std::span<const double>>(chunk));
    }
    const std::int64_t left = walk_.element_count() - rows_;
    if ((left == 0 || (rows_ - settled_rows_ >= kRowsPerSum && left >= kRowsPerSum)) && !settle())
      return false;
  }
  return true;
}

}  // namespace tensorloupe
