#pragma once

#include "core/format/palette.h"
#include "core/scan/statistics/passes.h"

namespace tensorloupe {

// Values against their index. Each column spans the least and the greatest of its elements.
class LinePlot {
 public:
  // Each of `cells` stands for `step` of the `length` elements. Without a `range`, no finite value is cut
  // off.
  LinePlot(std::vector<Extent> cells, std::int64_t step, std::int64_t length,
           std::optional<palette::Range> range);

  // No wider than `width`, which is at least the number of cells.
  Picture picture(std::int64_t width, std::int64_t height, bool has_background) const;

  // Whole lines: the picture between the ends of its scale, and the indices under it.
  std::string text(std::int64_t width, std::int64_t height, Colors colors, int precision) const;

  // Whole lines. With `names_colors` it words the colours and the axes, for a picture that is not in the
  // console.
  std::string legend(Colors colors, bool names_colors, int precision) const;

  // The columns that `text` leaves to the picture.
  static constexpr std::int64_t kLabelWidth = 12;

 private:
  // What takes the place of a cell's line. Null if its values are finite.
  static const palette::Special* special_of(const Extent& cell);
  std::int64_t row_of(double value, std::int64_t height) const;

  std::vector<Extent> cells_;
  std::int64_t step_;
  std::int64_t length_;
  std::optional<palette::Range> range_;  // Absent if no cell is finite.
};

}  // namespace tensorloupe
