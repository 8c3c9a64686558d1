#pragma once

#include "core/scan/engine/job.h"

// Shrinks a tensor to the cells of a picture.
namespace tensorloupe {

// How a tensor lies on a canvas. Its last two axes make a tile, and the others count the tiles.
struct HeatPlan {
  std::int64_t tiles = 1;
  std::int64_t rows = 1;  // Of elements in a tile.
  std::int64_t columns = 1;
  bool is_stacked = false;  // There were too many tiles, so all their rows make one.

  std::int64_t row_step = 1;  // Elements in a cell.
  std::int64_t column_step = 1;
  std::int64_t zoom = 1;  // Pixels on a side of a cell.
  std::int64_t tiles_across = 1;

  std::int64_t cell_rows() const { return divide_up(rows, row_step); }
  std::int64_t cell_columns() const { return divide_up(columns, column_step); }
};

struct Canvas {
  std::int64_t width;
  std::int64_t height;
  std::int64_t max_zoom;
  std::int64_t gap;  // Between tiles.
  bool keeps_aspect = false;
};

// `shape` is not empty of elements.
HeatPlan plan_heat(const Shape& shape, const Canvas& canvas);

struct HeatCell {
  static constexpr std::uint8_t kNan = 1;
  static constexpr std::uint8_t kPosinf = 2;
  static constexpr std::uint8_t kNeginf = 4;

  std::int64_t finite = 0;
  double peak = 0;  // The finite value of the greatest magnitude; of two, the positive one.
  double sum = 0;
  std::uint8_t specials = 0;
};

struct HeatGrid {
  std::vector<HeatCell> cells;  // Tile by tile, and row by row.
  std::int64_t nan = 0;
  std::int64_t posinf = 0;
  std::int64_t neginf = 0;
};

// Of an opened view; or with `reference`, which has its shape, of the view minus that. Values that are equal,
// or both NaN, then differ by 0. Complex values count by their magnitude.
HeatGrid pool(const TensorView& view, const TensorView* reference, const HeatPlan& plan, Job& job);

}  // namespace tensorloupe
