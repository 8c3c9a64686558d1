#pragma once

#include "core/format/palette.h"
#include "core/scan/statistics/heat.h"

namespace tensorloupe {

using HeatRange = palette::Range;

class HeatMap {
 public:
  // One grid makes a heat map. With `is_image`, one is grey, and three are red, green and blue.
  // Without a `range`, outliers are left out of the one that is chosen.
  HeatMap(const HeatPlan& plan, std::vector<HeatGrid> grids, bool is_image, std::optional<HeatRange> range);

  Picture picture(std::int64_t gap) const;

  // Whole lines. With `names_colors` it words the colours, for a picture that is not in the console.
  std::string legend(Colors colors, bool names_colors, int precision) const;

 private:
  double value_of(const HeatCell& cell) const;
  HeatRange robust_range() const;
  double fraction_of(double value) const;
  Pixel shade(double fraction) const;
  Pixel pixel_of(std::size_t cell) const;
  bool is_diverging() const { return range_.is_diverging(); }

  HeatPlan plan_;
  std::vector<HeatGrid> grids_;
  bool is_image_;
  HeatRange range_;
};

}  // namespace tensorloupe
