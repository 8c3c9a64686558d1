#include <mutex>

#include "core/scan/kernels/kernels.h"
#include "core/scan/sparse/condensed.h"
#include "core/scan/statistics/passes.h"
#include "core/scan/statistics/plotted.h"
#include "core/tensor/layout.h"

namespace tensorloupe {
namespace {

constexpr std::int64_t kStripColumns = 1 << 14;
constexpr std::int64_t kTaskElements = 1 << 21;

// Short rows are taken several at a time, to fill the vectors.
constexpr std::int64_t kShortestFold = 512;

template <class Real>
using KeyOf = std::conditional_t<sizeof(Real) == 4, std::int32_t, std::int64_t>;

template <class Real>
class KeyGrid {
 public:
  using Key = KeyOf<Real>;
  using Keys = std::pair<Key, Key>;
  static constexpr Keys kEmpty{std::numeric_limits<Key>::max(), std::numeric_limits<Key>::min()};

  KeyGrid(std::int64_t rows, std::int64_t columns) : columns_(columns), cells_(rows * columns, kEmpty) {}

  void merge(std::int64_t row, std::int64_t column, std::span<const Keys> found) {
    const std::scoped_lock lock(mutex_);
    Keys* cell = &cells_[(row * columns_) + column];
    for (const auto& [low, high] : found) {
      *cell = {std::min(cell->first, low), std::max(cell->second, high)};
      ++cell;
    }
  }

  std::vector<Extent> extents() const {
    std::vector<Extent> all(cells_.size());
    std::ranges::transform(cells_, all.begin(), [](const Keys& keys) {
      const auto low = std::bit_cast<Real>(kernels::flip_negative(keys.first));
      const auto high = std::bit_cast<Real>(kernels::flip_negative(keys.second));
      return std::isnan(low) || std::isnan(high) ? Extent{NAN, NAN} : Extent{low, high};
    });
    return all;
  }

 private:
  std::int64_t columns_;
  std::vector<Keys> cells_;
  std::mutex mutex_;
};

// Some rows of some columns, and the size of a cell.
struct Patch {
  std::int64_t row, rows, row_step;
  std::int64_t column, columns, column_step;
};

// Takes a patch's values in C order. It first folds the rows of a cell into one, which vectors do well.
template <class Real>
class Folder {
 public:
  Folder(const Patch& patch, KeyGrid<Real>& grid) : patch_(patch), grid_(grid), row_(patch.row) {
    const std::int64_t rows_at_once =
        std::clamp(kShortestFold / patch.columns, std::int64_t{1}, patch.row_step);
    lows_.resize(rows_at_once * patch.columns);
    highs_.resize(lows_.size());
    start_band();
  }

  void add(std::span<const Real> values) {
    while (!values.empty()) {
      const auto count = std::min<std::int64_t>({std::ssize(values), std::ssize(lows_) - place_, left_});
      kernels::stretch(values.first(count), &lows_[place_], &highs_[place_]);
      values = values.subspan(count);
      place_ = (place_ + count) % std::ssize(lows_);
      left_ -= count;
      if (left_ == 0) finish_band();
    }
  }

 private:
  using Grid = KeyGrid<Real>;

  std::int64_t band_end() const {
    return std::min(row_ - (row_ % patch_.row_step) + patch_.row_step, patch_.row + patch_.rows);
  }

  void start_band() {
    std::ranges::fill(lows_, Grid::kEmpty.first);
    std::ranges::fill(highs_, Grid::kEmpty.second);
    place_ = 0;
    left_ = (band_end() - row_) * patch_.columns;
  }

  void finish_band() {
    for (std::int64_t i = std::ssize(lows_); i-- > patch_.columns;) {
      lows_[i - patch_.columns] = std::min(lows_[i - patch_.columns], lows_[i]);
      highs_[i - patch_.columns] = std::max(highs_[i - patch_.columns], highs_[i]);
    }
    found_.clear();
    std::int64_t count = patch_.column_step - (patch_.column % patch_.column_step);
    for (std::int64_t at = 0; at < patch_.columns; at += std::exchange(count, patch_.column_step)) {
      const auto lows = std::span<const KeyOf<Real>>(lows_).subspan(at, std::min(count, patch_.columns - at));
      found_.push_back(lows.size() == 1 ? std::pair(lows[0], highs_[at])
                                        : kernels::outermost(lows, &highs_[at]));
    }
    grid_.merge(row_ / patch_.row_step, patch_.column / patch_.column_step, found_);
    row_ = band_end();
    start_band();
  }

  Patch patch_;
  Grid& grid_;
  std::int64_t row_;
  std::vector<KeyOf<Real>> lows_;
  std::vector<KeyOf<Real>> highs_;
  std::vector<typename Grid::Keys> found_;
  std::int64_t place_ = 0;
  std::int64_t left_ = 0;
};

template <class Real>
void fold_patch(const TensorView& matrix, const Patch& patch, KeyGrid<Real>& grid, BlockReader& reader) {
  const Walk walk =
      Walk::in_c_order(narrowed(narrowed(matrix, 0, patch.row, patch.rows), 1, patch.column, patch.columns));
  Folder<Real> folder(patch, grid);
  std::vector<Real> converted;
  for (std::int64_t number = 0; number < walk.block_count(); ++number) {
    reader.each_chunk(reader.read(walk.block(number)), [&]<class T>(std::span<const T> values, std::int64_t) {
      if constexpr (std::is_same_v<T, Real>) {
        folder.add(values);
      } else {
        converted.resize(values.size());
        std::ranges::transform(values, converted.begin(), plotted<T>);
        folder.add(converted);
      }
    });
  }
}

template <class Real>
std::vector<Extent> fold_matrix(const TensorView& matrix, std::int64_t row_step, std::int64_t column_step,
                                Job& job) {
  const std::int64_t rows = matrix.axes()[0].length;
  const std::int64_t columns = matrix.axes()[1].length;
  KeyGrid<Real> grid(divide_up(rows, row_step), divide_up(columns, column_step));
  const std::int64_t width = std::min(columns, kStripColumns);
  const std::int64_t height = std::min(rows, kTaskElements / width);
  const std::int64_t strips = divide_up(columns, width);
  job.run(matrix, divide_up(rows, height) * strips, matrix.element_count(),
          [&](std::int64_t task, BlockReader& reader) {
            const std::int64_t row = task / strips * height;
            const std::int64_t column = task % strips * width;
            fold_patch(matrix,
                       {row, std::min(height, rows - row), row_step, column,
                        std::min(width, columns - column), column_step},
                       grid, reader);
          });
  return grid.extents();
}

std::vector<Extent> extents_as_given(const TensorView& matrix, std::int64_t row_step,
                                     std::int64_t column_step, Job& job) {
  const bool has_floats =
      std::holds_alternative<std::span<const float>>(BlockReader::empty_chunk(matrix.dtype()));
  return (has_floats ? fold_matrix<float> : fold_matrix<double>)(matrix, row_step, column_step, job);
}

std::vector<Extent> stored_extents(const TensorView& matrix, const SparseEntries& stored,
                                   std::int64_t row_step, std::int64_t column_step) {
  const Shape size = matrix.shape();
  const std::int64_t columns = divide_up(size[1], column_step);
  std::vector<Extent> cells(divide_up(size[0], row_step) * columns, {HUGE_VAL, -HUGE_VAL});
  std::vector<std::int64_t> counts(cells.size());
  // std::min and std::max keep a NaN that comes first.
  const auto widen = [](Extent& cell, double value) {
    cell = std::isnan(value) ? Extent{value, value}
                             : Extent{std::min(cell.low, value), std::max(cell.high, value)};
  };
  for (std::size_t i = 0; i < stored.indices.size(); ++i) {
    const std::int64_t cell =
        (stored.indices[i] / size[1] / row_step * columns) + (stored.indices[i] % size[1] / column_step);
    const Scalar value = matrix.dtype().decode(&stored.values[i * matrix.dtype().byte_size]);
    widen(cells[cell], is_nan(value) ? NAN : to_double(value));
    ++counts[cell];
  }
  for (std::int64_t cell = 0; cell < std::ssize(cells); ++cell) {
    if (counts[cell] < std::min(row_step, size[0] - (cell / columns * row_step)) *
                           std::min(column_step, size[1] - (cell % columns * column_step)))
      widen(cells[cell], 0);
  }
  return cells;
}

}  // namespace

std::vector<Extent> extents_of(const TensorView& matrix, std::int64_t row_step, std::int64_t column_step,
                               Job& job) {
  const Axis down = matrix.axes()[0];
  const Axis across = matrix.axes()[1];
  row_step = std::min(row_step, down.length);
  column_step = std::min(column_step, across.length);
  if (const auto stored = StoredElements::of(matrix))
    return stored_extents(matrix, stored->entries(), row_step, column_step);
  const bool is_column_major =
      down.length > 1 && (across.length == 1 || std::abs(down.byte_stride) < std::abs(across.byte_stride));
  if (!is_column_major) return extents_as_given(matrix, row_step, column_step, job);

  const std::vector<Extent> turned = extents_as_given(transpose_of(matrix), column_step, row_step, job);
  const std::size_t rows = divide_up(down.length, row_step);
  const std::size_t columns = turned.size() / rows;
  std::vector<Extent> cells(turned.size());
  for (std::size_t i = 0; i < cells.size(); ++i) cells[i] = turned[(i % columns * rows) + (i / columns)];
  return cells;
}

}  // namespace tensorloupe
