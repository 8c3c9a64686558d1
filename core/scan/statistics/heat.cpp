#include "core/scan/statistics/heat.h"

#include <algorithm>

#include "core/scan/sparse/condensed.h"
#include "core/scan/statistics/plotted.h"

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

// Takes the values in C order.
class Pooler {
 public:
  explicit Pooler(const HeatPlan& plan) : plan_(plan) {
    grid_.cells.resize(plan.tiles * plan.cell_rows() * plan.cell_columns());
    placed_.resize(grid_.cells.size());
  }

  void add(std::span<const double> values) {
    while (!values.empty()) {
      const std::int64_t column = index_ % plan_.columns;
      HeatCell& cell = cell_at(index_);
      const auto count = std::min<std::int64_t>(
          {std::ssize(values), plan_.column_step - (column % plan_.column_step), plan_.columns - column});
      HeatCell sum = cell;
      for (const double value : values.first(count)) add(value, sum);
      cell = sum;
      values = values.subspan(count);
      index_ += count;
    }
  }

  // For a sparse tensor, in any order. The elements that are not placed are zeros.
  void place(std::int64_t index, double value) {
    index_ = index;
    add({&value, 1});
    ++placed_[&cell_at(index) - grid_.cells.data()];
  }
  void add_zeros() {
    for (std::int64_t cell = 0; cell < std::ssize(grid_.cells); ++cell) {
      const std::int64_t row = cell / plan_.cell_columns() % plan_.cell_rows() * plan_.row_step;
      const std::int64_t column = cell % plan_.cell_columns() * plan_.column_step;
      const std::int64_t size =
          std::min(plan_.row_step, plan_.rows - row) * std::min(plan_.column_step, plan_.columns - column);
      grid_.cells[cell].finite += size - placed_[cell];
    }
  }

  HeatGrid finish() && { return std::move(grid_); }

 private:
  HeatCell& cell_at(std::int64_t index) {
    const std::int64_t row = index / plan_.columns;
    const std::int64_t cell_row =
        (row / plan_.rows * plan_.cell_rows()) + (row % plan_.rows / plan_.row_step);
    return grid_.cells[(cell_row * plan_.cell_columns()) + (index % plan_.columns / plan_.column_step)];
  }

  void add(double value, HeatCell& cell) {
    if (std::isfinite(value)) {
      ++cell.finite;
      cell.sum += value;
      if (std::abs(value) > std::abs(cell.peak)) cell.peak = value;
      return;
    }
    cell.specials |= std::isnan(value) ? HeatCell::kNan : value > 0 ? HeatCell::kPosinf : HeatCell::kNeginf;
    ++(std::isnan(value) ? grid_.nan : value > 0 ? grid_.posinf : grid_.neginf);
  }

  const HeatPlan& plan_;
  HeatGrid grid_;
  std::vector<std::int64_t> placed_;
  std::int64_t index_ = 0;
};

void each_plotted(const TensorView& view, const TensorView* reference, Job& job,
                  const std::function<void(std::span<const double>)>& visit) {
  const TensorView& other = reference != nullptr ? *reference : view;
  const auto [walk, other_walk] = paired_walks(view, other);
  std::vector<double> values;
  job.run(view, other, 1, view.element_count(),
          [&, &walk = walk, &other_walk = other_walk](std::int64_t, BlockReader& reader,
                                                      BlockReader& other_reader) {
            for (std::int64_t number = 0; number < walk.block_count(); ++number) {
              const std::span<const std::byte> elements = reader.read(walk.block(number));
              const std::byte* const others =
                  reference != nullptr ? other_reader.read(other_walk.block(number)).data() : nullptr;
              reader.each_chunk(elements, [&](auto left, std::int64_t offset) {
                values.resize(left.size());
                const auto subtract = [&](auto right) {
                  std::ranges::transform(left, right, values.begin(),
                                         [](auto a, auto b) { return error_of(a, b); });
                };
                if (others != nullptr) {
                  std::visit(subtract, other_reader.decode(others + (offset * other.dtype().byte_size),
                                                           std::ssize(left)));
                } else {
                  std::ranges::transform(left, values.begin(), [](auto value) { return plotted(value); });
                }
                visit(values);
              });
            }
          });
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
  Pooler pooler(plan);
  if (const auto both = StoredElements::of_both(view, reference != nullptr ? *reference : view)) {
    auto index = both->first.indices.begin();
    each_plotted(both->first.values, reference != nullptr ? &both->second.values : nullptr, job,
                 [&](std::span<const double> values) {
                   for (const double value : values) pooler.place(*index++, value);
                 });
    pooler.add_zeros();
  } else {
    each_plotted(view, reference, job, [&](std::span<const double> values) { pooler.add(values); });
  }
  return std::move(pooler).finish();
}

}  // namespace tensorloupe
