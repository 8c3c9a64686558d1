#include "core/scan/statistics/heat.h"

#include <algorithm>
#include <mutex>

#include "core/base/large_vector.h"
#include "core/scan/sparse/condensed.h"
#include "core/scan/statistics/plotted.h"
#include "core/tensor/layout.h"

namespace tensorloupe {
namespace {

// Absent if the tiles would be too small to show anything.
std::optional<HeatPlan> arranged(HeatPlan plan, std::int64_t across, const Canvas& canvas) {
  const std::int64_t width = ((canvas.width + canvas.gap) / across) - canvas.gap;
  const std::int64_t height = ((canvas.height + canvas.gap) / divide_up(plan.tiles, across)) - canvas.gap;
  constexpr std::int64_t kSmallest = 3;
  if (plan.tiles > 1 &&
      (width < std::min(plan.columns, kSmallest) || height < std::min(plan.rows, kSmallest)))
    return std::nullopt;
  plan.tiles_across = across;
  plan.row_step = divide_up(plan.rows, height);
  plan.column_step = divide_up(plan.columns, width);
  if (canvas.keeps_aspect) plan.row_step = plan.column_step = std::max(plan.row_step, plan.column_step);
  plan.zoom = std::min({width / plan.cell_columns(), height / plan.cell_rows(), canvas.max_zoom});
  return plan;
}

// Takes values in C order from `index` on. No two that run together share a cell.
class Pooler {
 public:
  Pooler(const HeatPlan& plan, std::vector<HeatCell>& cells, std::int64_t index)
      : plan_(plan), cells_(cells), index_(index) {}

  void add(std::span<const double> values) {
    while (!values.empty()) {
      const std::int64_t column = index_ % plan_.columns;
      std::span row = values.first(std::min<std::int64_t>(std::ssize(values), plan_.columns - column));
      HeatCell* cell = &cell_at(index_);
      values = values.subspan(row.size());
      index_ += std::ssize(row);
      for (std::size_t count = plan_.column_step - (column % plan_.column_step); !row.empty();
           count = plan_.column_step, ++cell) {
        count = std::min(count, row.size());
        add(row.first(count), *cell);
        row = row.subspan(count);
      }
    }
  }

  // For a sparse tensor, in any order. The elements that are not placed are zeros.
  void place(std::int64_t index, double value) {
    index_ = index;
    placed_.resize(cells_.size());
    add({&value, 1});
    ++placed_[&cell_at(index) - cells_.data()];
  }
  void add_zeros() {
    placed_.resize(cells_.size());
    for (std::int64_t cell = 0; cell < std::ssize(cells_); ++cell) {
      const std::int64_t row = cell / plan_.cell_columns() % plan_.cell_rows() * plan_.row_step;
      const std::int64_t column = cell % plan_.cell_columns() * plan_.column_step;
      const std::int64_t size =
          std::min(plan_.row_step, plan_.rows - row) * std::min(plan_.column_step, plan_.columns - column);
      cells_[cell].finite += size - placed_[cell];
    }
  }

  void count_in(HeatGrid& grid) const {
    grid.nan += counts_.nan;
    grid.posinf += counts_.posinf;
    grid.neginf += counts_.neginf;
  }

 private:
  HeatCell& cell_at(std::int64_t index) {
    const std::int64_t row = index / plan_.columns;
    const std::int64_t cell_row =
        (row / plan_.rows * plan_.cell_rows()) + (row % plan_.rows / plan_.row_step);
    return cells_[(cell_row * plan_.cell_columns()) + (index % plan_.columns / plan_.column_step)];
  }

  // The sum is finite only if all of them are.
  void add(std::span<const double> values, HeatCell& cell) {
    double sum = 0;
    double low = cell.peak;
    double high = low;
    for (const double value : values) {
      sum += value;
      low = std::min(low, value);
      high = std::max(high, value);
    }
    if (std::isfinite(sum)) {
      cell.finite += std::ssize(values);
      cell.sum += sum;
      cell.peak = std::array{high, low}[-low > high ? 1 : 0];
    } else if (values.size() > 1) {
      for (const double& value : values) add({&value, 1}, cell);
    } else {
      cell.specials |= std::isnan(sum) ? HeatCell::kNan : sum > 0 ? HeatCell::kPosinf : HeatCell::kNeginf;
      ++(std::isnan(sum) ? counts_.nan : sum > 0 ? counts_.posinf : counts_.neginf);
    }
  }

  const HeatPlan& plan_;
  std::vector<HeatCell>& cells_;
  std::int64_t index_;
  HeatGrid counts_;
  std::vector<std::int64_t> placed_;
};

// `other` is the reference, or null.
void each_plotted(const TensorView& view, const TensorView* other, BlockReader& reader,
                  BlockReader& other_reader, const std::function<void(std::span<const double>)>& visit) {
  const std::pair<Walk, Walk> walks = paired_walks(view, other != nullptr ? *other : view);
  std::vector<double> values;
  for (std::int64_t number = 0; number < walks.first.block_count(); ++number) {
    const std::span<const std::byte> elements = reader.read(walks.first.block(number));
    const std::byte* const others =
        other != nullptr ? other_reader.read(walks.second.block(number)).data() : nullptr;
    reader.each_chunk(elements, [&](auto left, std::int64_t offset) {
      values.resize(left.size());
      const auto subtract = [&](auto right) {
        std::ranges::transform(left, right, values.begin(), [](auto a, auto b) { return error_of(a, b); });
      };
      if (others != nullptr) {
        std::visit(subtract,
                   other_reader.decode(others + (offset * other->dtype().byte_size), std::ssize(left)));
      } else {
        std::ranges::transform(left, values.begin(), [](auto value) { return plotted(value); });
      }
      visit(values);
    });
  }
}

// Threads take bands of the first long axis, which end where cells do.
void pool_bands(const TensorView& view, const TensorView* reference, const HeatPlan& plan, HeatGrid& grid,
                Job& job) {
  constexpr std::int64_t kBandElements = 1 << 20;
  std::int64_t axis = 0;
  while (axis + 1 < view.rank() && view.axes()[axis].length == 1) ++axis;
  const std::int64_t length = view.axes()[axis].length;
  const std::int64_t inner = view.element_count() / length;
  const std::int64_t unit = axis == view.rank() - 1                      ? plan.column_step
                            : axis == view.rank() - 2 || plan.is_stacked ? plan.row_step
                                                                         : 1;
  const std::int64_t band = divide_up(divide_up(kBandElements, inner), unit) * unit;
  std::mutex mutex;
  job.run(view, reference != nullptr ? *reference : view, divide_up(length, band), view.element_count(),
          [&](std::int64_t number, BlockReader& reader, BlockReader& other_reader) {
            const auto band_of = [&](const TensorView& whole) {
              return narrowed(whole, axis, number * band, std::min(band, length - (number * band)));
            };
            const TensorView other = band_of(reference != nullptr ? *reference : view);
            Pooler pooler(plan, grid.cells, number * band * inner);
            each_plotted(band_of(view), reference != nullptr ? &other : nullptr, reader, other_reader,
                         [&](std::span<const double> values) { pooler.add(values); });
            const std::scoped_lock lock(mutex);
            pooler.count_in(grid);
          });
}

bool lies_by_columns(const TensorView& view) {
  if (view.rank() < 2) return false;
  const Axis rows = view.axes().end()[-2];
  return rows.length > 1 && rows.byte_stride != 0 &&
         std::abs(rows.byte_stride) < std::abs(view.axes().back().byte_stride);
}

// Pools each tile as it lies, and turns only the cells.
HeatGrid pool_turned(const TensorView& view, const TensorView* reference, HeatPlan plan, Job& job) {
  std::swap(plan.rows, plan.columns);
  std::swap(plan.row_step, plan.column_step);
  const TensorView other = transpose_of(reference != nullptr ? *reference : view);
  HeatGrid grid{large_vector<HeatCell>(plan.tiles * plan.cell_rows() * plan.cell_columns())};
  pool_bands(transpose_of(view), reference != nullptr ? &other : nullptr, plan, grid, job);
  const std::vector<HeatCell> cells = std::exchange(grid.cells, large_vector<HeatCell>(grid.cells.size()));
  Axes axes = packed_axes({plan.tiles, plan.cell_rows(), plan.cell_columns()}, sizeof(HeatCell), Order::C);
  std::swap(axes[1], axes[2]);
  gather_from(reinterpret_cast<const std::byte*>(cells.data()), axes, sizeof(HeatCell),
              reinterpret_cast<std::byte*>(grid.cells.data()));
  return grid;
}

}  // namespace

HeatPlan plan_heat(const Shape& shape, const Canvas& canvas) {
  HeatPlan plan;
  const std::size_t rank = shape.size();
  if (rank > 0) plan.columns = shape[rank - 1];
  if (rank > 1) plan.rows = shape[rank - 2];
  for (std::size_t axis = 0; axis + 2 < rank; ++axis) plan.tiles *= shape[axis];

  // The most detail wins. After that, a row of tiles that is one axis, and then the widest.
  std::optional<HeatPlan> best;
  const auto merit = [&](const HeatPlan& candidate) {
    return std::tuple(candidate.cell_rows() * candidate.cell_columns(),
                      rank > 2 && candidate.tiles_across == shape[rank - 3], candidate.tiles_across);
  };
  for (std::int64_t across = 1; across <= std::min(plan.tiles, canvas.width); ++across) {
    const std::optional<HeatPlan> candidate = arranged(plan, across, canvas);
    if (candidate && (!best || merit(*candidate) > merit(*best))) best = candidate;
  }
  if (best) return *best;
  return arranged({.rows = plan.tiles * plan.rows, .columns = plan.columns, .is_stacked = true}, 1, canvas)
      .value_or(plan);
}

HeatGrid pool(const TensorView& view, const TensorView* reference, const HeatPlan& plan, Job& job) {
  const auto both = StoredElements::of_both(view, reference != nullptr ? *reference : view);
  if (!both && !plan.is_stacked && lies_by_columns(view)) return pool_turned(view, reference, plan, job);
  HeatGrid grid{large_vector<HeatCell>(plan.tiles * plan.cell_rows() * plan.cell_columns())};
  if (!both) {
    const std::int64_t rank = std::max<std::int64_t>(view.rank(), 1);
    const TensorView other = with_rank(reference != nullptr ? *reference : view, rank);
    pool_bands(with_rank(view, rank), reference != nullptr ? &other : nullptr, plan, grid, job);
    return grid;
  }
  Pooler pooler(plan, grid.cells, 0);
  const TensorView& stored = both->first.values;
  auto index = both->first.indices.begin();
  job.run(stored, both->second.values, 1, stored.element_count(),
          [&](std::int64_t, BlockReader& reader, BlockReader& other_reader) {
            each_plotted(stored, reference != nullptr ? &both->second.values : nullptr, reader, other_reader,
                         [&](std::span<const double> values) {
                           for (const double value : values) pooler.place(*index++, value);
                         });
          });
  pooler.add_zeros();
  pooler.count_in(grid);
  return grid;
}

}  // namespace tensorloupe
