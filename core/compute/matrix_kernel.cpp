#include "core/compute/matrix_kernel.h"

namespace tensorloupe::compute {

Block box_of(const TensorView& matrix, Span rows, Span columns) {
  const Region region{
      {rows.first, columns.first}, {{0, rows.count, 1}, {1, columns.count, 1}}, rows.count * columns.count};
  return region.in(matrix);
}

void MatrixKernel::compute(const Region& region, std::byte* values) {
  sweep_rows(region.start[0], region.start[1], region.sweeps, values);
}

std::byte* MatrixKernel::sweep_rows(std::int64_t row, std::int64_t column, Sweeps sweeps, std::byte* values) {
  const auto has_rows = [](Sweeps some) { return !some.empty() && some.front().axis == 0; };
  if (!has_rows(sweeps)) return sweep_columns({row, 1}, column, sweeps, values);
  const Region::Sweep& sweep = sweeps.front();
  const Sweeps rest = sweeps.subspan(1);
  const bool is_box = rest.empty() || (rest.size() == 1 && !has_rows(rest) && rest.front().step == 1);
  if (sweep.step == 1 && is_box) return sweep_columns({row, sweep.length}, column, rest, values);
  for (std::int64_t i = 0; i < sweep.length; ++i)
    values = sweep_rows(row + (i * sweep.step), column, rest, values);
  return values;
}

// Columns that are no neighbours are picked from all that lie between them, of one row.
std::byte* MatrixKernel::sweep_columns(Span rows, std::int64_t column, Sweeps sweeps, std::byte* values) {
  Span columns{column, 1};
  std::int64_t count = rows.count;
  for (const Region::Sweep& sweep : sweeps) {
    columns.first += std::min<std::int64_t>(sweep.step, 0) * (sweep.length - 1);
    columns.count += std::abs(sweep.step) * (sweep.length - 1);
    count *= sweep.length;
  }
  if (sweeps.empty() || (sweeps.size() == 1 && sweeps.front().step == 1)) {
    compute_box(rows, columns, values);
  } else {
    scratch_.resize(columns.count * element_size_);
    compute_box(rows, columns, scratch_.data());
    const auto as_axis = [&](const Region::Sweep& sweep) {
      return Axis{sweep.length, sweep.step * element_size_};
    };
    gather_from(&scratch_[(column - columns.first) * element_size_], mapped(sweeps, as_axis), element_size_,
                values);
  }
  return values + (count * element_size_);
}

}  // namespace tensorloupe::compute
