#include "core/viewer/overviews.h"

#include <numeric>

namespace tensorloupe::viewer {
namespace {

constexpr std::int64_t kFineness = 4;
constexpr std::int64_t kSmallestCell = 64;  // In elements. A matrix with smaller ones is soon read again.
constexpr std::size_t kMostKept = 1 << 22;

// Whether the part's cells are made of whole cells of that size.
bool is_made_of(const Overviews::Part& part, Overviews::Pair steps, Overviews::Pair fine) {
  return std::ranges::all_of(std::array{0, 1}, [&](int side) {
    const std::int64_t end = part.corner[side] + part.view.axes()[side].length;
    return steps[side] % fine[side] == 0 && part.corner[side] % fine[side] == 0 &&
           (end % fine[side] == 0 || end == part.whole[side]);
  });
}

}  // namespace

std::vector<Extent> Overviews::pooled(const Grid& grid, const Part& part, Pair steps) {
  const Shape size = part.view.shape();
  const std::int64_t columns = divide_up(size[1], steps[1]);
  const std::int64_t grid_columns = divide_up(part.whole[1], grid.steps[1]);
  const std::int64_t used_columns = divide_up(size[1], grid.steps[1]);
  const std::int64_t run = steps[1] / grid.steps[1];
  std::vector<Extent> cells(divide_up(size[0], steps[0]) * columns, {HUGE_VAL, -HUGE_VAL});
  for (std::int64_t row = 0; row < size[0]; row += grid.steps[0]) {
    const Extent* fine = &grid.cells[((part.corner[0] + row) / grid.steps[0] * grid_columns) +
                                     (part.corner[1] / grid.steps[1])];
    Extent* cell = &cells[row / steps[0] * columns];
    for (std::int64_t left = used_columns; left > 0; left -= run, ++cell) {
      // std::min and std::max keep a NaN that comes first.
      for (const Extent* const end = fine + std::min(run, left); fine != end; ++fine)
        *cell = std::isnan(fine->low)
                    ? *fine
                    : Extent{std::min(cell->low, fine->low), std::max(cell->high, fine->high)};
    }
  }
  return cells;
}

std::vector<Extent> Overviews::extents(const Part& part, Pair steps, Job& job) {
  std::unique_lock lock(mutex_);
  const auto found = grids_.find(part.matrix_name);
  std::shared_ptr<const Grid> grid = found != grids_.end() ? found->second : nullptr;
  lock.unlock();
  if (grid && is_made_of(part, steps, grid->steps)) return pooled(*grid, part, steps);

  const Pair fine{steps[0] / std::gcd(steps[0], kFineness), steps[1] / std::gcd(steps[1], kFineness)};
  const bool is_whole = part.view.shape() == Shape{part.whole[0], part.whole[1]};
  const auto count =
      static_cast<std::size_t>(divide_up(part.whole[0], fine[0]) * divide_up(part.whole[1], fine[1]));
  if (!is_whole || count > kMostKept ||
      part.view.element_count() / kSmallestCell < static_cast<std::int64_t>(count))
    return extents_of(part.view, steps[0], steps[1], job);

  grid = std::make_shared<const Grid>(Grid{fine, extents_of(part.view, fine[0], fine[1], job)});
  lock.lock();
  cell_count_ += count;
  if (cell_count_ > kMostKept) {
    grids_.clear();
    cell_count_ = count;
  }
  grids_[part.matrix_name] = grid;
  lock.unlock();
  return pooled(*grid, part, steps);
}

}  // namespace tensorloupe::viewer
