#include "core/scan/statistics/column_tallies.h"

#include <algorithm>
#include <cmath>

namespace tensorloupe {
namespace {

// Sums stay in float64 for at least this many rows, and under twice as many.
constexpr std::int64_t kRowsPerSum = 4096;

template <class T>
class ColumnTallies {
 public:
  ColumnTallies(const Dtype& dtype, const Walk& walk, std::span<Tally> tallies)
      : dtype_(dtype), walk_(walk), tallies_(tallies), columns_(tallies.size()) {}

  // The next whole rows.
  bool add(std::span<const std::byte> bytes, BlockReader& reader) {
    const std::int64_t width = std::ssize(tallies_);
    const std::size_t step =
        std::clamp<std::int64_t>(BlockReader::kChunkElements / width, 16, 256) * width * dtype_.byte_size;
    for (std::size_t at = 0; at < bytes.size(); at += step) {
      const auto count = static_cast<std::int64_t>(std::min(step, bytes.size() - at)) / dtype_.byte_size;
      const auto rows = std::get<std::span<const T>>(reader.decode(&bytes[at], count));
      if (!kernels::add_rows(rows, static_cast<T>(rows_ - settled_rows_ + 1), columns_)) count_specials(rows);
      rows_ += count / width;
      const std::int64_t left = walk_.element_count() - rows_;
      if ((left == 0 || (rows_ - settled_rows_ >= kRowsPerSum && left >= kRowsPerSum)) && !settle())
        return false;
    }
    return true;
  }

 private:
  void count_specials(std::span<const T> rows) {
    constexpr T kLargest = std::numeric_limits<T>::max();
    for (std::int64_t row = rows_; !rows.empty(); rows = rows.subspan(tallies_.size()), ++row) {
      for (std::size_t column = 0; column < tallies_.size(); ++column) {
        if (std::isfinite(rows[column])) {
          column +=
              kernels::find_outside(rows.subspan(column, tallies_.size() - column), {-kLargest, kLargest});
          if (column == tallies_.size()) break;
        }
        Tally& tally = tallies_[column];
        const auto [count, first] = std::isnan(rows[column]) ? std::tie(tally.nan, tally.first_nan)
                                    : rows[column] > 0       ? std::tie(tally.posinf, tally.first_posinf)
                                                             : std::tie(tally.neginf, tally.first_neginf);
        if (count++ == 0) first = walk_.index_at(row);
      }
    }
  }

  // The kernel counts rows from 1, anew for each sum, so a 0 stands for an extreme that is settled.
  bool settle() {
    const auto place = [&](std::optional<Element>& extreme, T value, T row) {
      if (row != 0)
        extreme = {to_scalar(dtype_, value),
                   walk_.index_at(settled_rows_ + static_cast<std::int64_t>(row) - 1)};
    };
    for (std::size_t i = 0; i < tallies_.size(); ++i) {
      Tally& tally = tallies_[i];
      const std::int64_t finite = rows_ - tally.nan - tally.posinf - tally.neginf - tally.finite();
      const kernels::Sweep sweep{
          {columns_.min[i], columns_.max[i], static_cast<std::int64_t>(columns_.zeros[i])},
          {columns_.linear[i], columns_.squares[i]}};
      const std::optional<Moments> moments = quick_moments(finite, sweep);
      if (!moments) return false;
      tally.count = rows_;
      tally.add_counts(dtype_, sweep, *moments);
      place(tally.min, columns_.min[i], columns_.min_row[i]);
      place(tally.max, columns_.max[i], columns_.max_row[i]);
    }
    for (auto* sums : {&columns_.linear, &columns_.squares}) std::ranges::fill(*sums, 0);
    for (auto* counts : {&columns_.zeros, &columns_.min_row, &columns_.max_row})
      std::ranges::fill(*counts, 0);
    settled_rows_ = rows_;
    return true;
  }

  const Dtype& dtype_;
  const Walk& walk_;
  std::span<Tally> tallies_;
  std::int64_t rows_ = 0;
  std::int64_t settled_rows_ = 0;
  kernels::Columns<T> columns_;
};

template <class T>
bool decodes_to(const Dtype& dtype) {
  return std::holds_alternative<std::span<const T>>(BlockReader::empty_chunk(dtype));
}

}  // namespace

bool suits_columns(const Dtype& dtype, const Walk& walk) {
  return (decodes_to<float>(dtype) || decodes_to<double>(dtype)) &&
         walk.end_of_run(0) == walk.element_count();
}

bool tally_columns(const Dtype& dtype, const Walk& walk, Axis across, BlockReader& reader,
                   std::span<Tally> tallies) {
  const auto add_all = [&](auto columns) {
    for (std::int64_t number = 0; number < walk.block_count(); ++number) {
      Block block = walk.block(number);
      block.axes.push_back(across);
      block.element_count *= across.length;
      if (!columns.add(reader.read(block), reader)) return false;
    }
    return true;
  };
  return decodes_to<float>(dtype) ? add_all(ColumnTallies<float>(dtype, walk, tallies))
                                  : add_all(ColumnTallies<double>(dtype, walk, tallies));
}

}  // namespace tensorloupe
