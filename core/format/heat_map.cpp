#include "core/format/heat_map.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/format/number.h"

namespace tensorloupe {
namespace {

constexpr std::string_view kRamp = ".,:-=+*#%@";

char ramp_mark(double fraction) {
  return kRamp[std::min(static_cast<std::size_t>(fraction * kRamp.size()), kRamp.size() - 1)];
}

}  // namespace

HeatMap::HeatMap(const HeatPlan& plan, std::vector<HeatGrid> grids, bool is_image,
                 std::optional<HeatRange> range)
    : plan_(plan), grids_(std::move(grids)), is_image_(is_image), range_(range ? *range : robust_range()) {}

double HeatMap::value_of(const HeatCell& cell) const {
  const double mean = cell.sum / static_cast<double>(cell.finite);
  return is_image_ && std::isfinite(mean) ? mean : cell.peak;
}

HeatRange HeatMap::robust_range() const {
  std::vector<double> values;
  for (const HeatGrid& grid : grids_) {
    for (const HeatCell& cell : grid.cells) {
      if (cell.finite != 0) values.push_back(value_of(cell));
    }
  }
  return palette::robust_range(std::move(values), is_image_);
}

// The middle of the diverging palette is always 0.
double HeatMap::fraction_of(double value) const {
  if (range_.low == range_.high) return 0;
  if (is_diverging() && !is_image_) return 0.5 + (0.5 * value / (value < 0 ? -range_.low : range_.high));
  const Wide low = range_.low;
  return static_cast<double>((value - low) / (range_.high - low));
}

Pixel HeatMap::shade(double fraction) const {
  return {palette::shade(is_diverging(), fraction), ramp_mark(fraction)};
}

Pixel HeatMap::pixel_of(std::size_t cell) const {
  std::uint8_t specials = 0;
  for (const HeatGrid& grid : grids_) specials |= grid.cells[cell].specials;
  if (specials != 0) {
    return (specials == HeatCell::kNan      ? palette::kNan
            : specials == HeatCell::kPosinf ? palette::kPosinf
            : specials == HeatCell::kNeginf ? palette::kNeginf
                                            : palette::kMixed)
        .pixel;
  }
  if (!is_image_) {
    const double value = value_of(grids_.front().cells[cell]);
    return value > range_.high  ? palette::kAbove.pixel
           : value < range_.low ? palette::kBelow.pixel
                                : shade(fraction_of(value));
  }
  Color color{};
  for (std::size_t i = 0; i < color.size(); ++i)
    color[i] =
        std::lround(255 * std::clamp(fraction_of(value_of(grids_[i % grids_.size()].cells[cell])), 0.0, 1.0));
  return {color, ramp_mark(((0.299 * color[0]) + (0.587 * color[1]) + (0.114 * color[2])) / 255)};
}

Picture HeatMap::picture(std::int64_t gap) const {
  const std::int64_t tile_width = (plan_.cell_columns() * plan_.zoom) + gap;
  const std::int64_t tile_height = (plan_.cell_rows() * plan_.zoom) + gap;
  Picture picture{(plan_.tiles_across * tile_width) - gap};
  picture.pixels.resize(picture.width * ((divide_up(plan_.tiles, plan_.tiles_across) * tile_height) - gap));
  std::size_t cell = 0;
  for (std::int64_t tile = 0; tile < plan_.tiles; ++tile) {
    for (std::int64_t row = 0; row < plan_.cell_rows(); ++row) {
      for (std::int64_t column = 0; column < plan_.cell_columns(); ++column) {
        const Pixel pixel = pixel_of(cell++);
        const std::int64_t top = (tile / plan_.tiles_across * tile_height) + (row * plan_.zoom);
        const std::int64_t left = (tile % plan_.tiles_across * tile_width) + (column * plan_.zoom);
        for (std::int64_t y = top; y < top + plan_.zoom; ++y)
          std::fill_n(&picture.pixels[(y * picture.width) + left], plan_.zoom, pixel);
      }
    }
  }
  return picture;
}

std::string HeatMap::legend(Colors colors, bool names_colors, int precision) const {
  precision = precision_to_tell_apart(range_.low, range_.high, precision);
  std::vector<Pixel> ramp;
  const int steps = colors == Colors::None ? static_cast<int>(kRamp.size()) : 21;
  ramp.reserve(steps);
  for (int i = 0; i < steps; ++i) ramp.push_back(shade(static_cast<double>(i) / (steps - 1)));
  const std::string bar = is_image_ ? "(dark) to (bright)"
                          : !names_colors
                              ? swatches(range_.low == range_.high ? std::vector{shade(0)} : ramp, colors)
                          : is_diverging() ? "(blue) to (brown)"
                                           : "(purple) to (yellow)";
  std::vector<std::string> parts;
  const auto has_finite = [](const HeatGrid& grid) {
    return std::ranges::any_of(grid.cells, &HeatCell::finite);
  };
  if (std::ranges::any_of(grids_, has_finite))
    parts.push_back(
        fmt::format("{} {} {}", brief(range_.low, precision), bar, brief(range_.high, precision)));

  HeatGrid total;
  HeatRange reach = range_;
  bool has_mixed = false;
  for (const HeatGrid& grid : grids_) {
    total.nan += grid.nan;
    total.posinf += grid.posinf;
    total.neginf += grid.neginf;
  }
  for (std::size_t cell = 0; cell < grids_.front().cells.size(); ++cell) {
    const char mark = pixel_of(cell).mark;
    has_mixed = has_mixed || mark == palette::kMixed.pixel.mark;
    if (mark == palette::kAbove.pixel.mark)
      reach.high = std::max(reach.high, grids_.front().cells[cell].peak);
    if (mark == palette::kBelow.pixel.mark) reach.low = std::min(reach.low, grids_.front().cells[cell].peak);
  }
  const auto explain = [&](bool is_there, const palette::Special& special, const std::string& meaning) {
    if (is_there)
      parts.push_back(
          (names_colors ? std::string(special.color_name) + ":" : swatches({special.pixel}, colors)) + " " +
          meaning);
  };
  explain(total.nan != 0, palette::kNan, fmt::format("NaN ({})", total.nan));
  explain(total.posinf != 0, palette::kPosinf, fmt::format("+Inf ({})", total.posinf));
  explain(total.neginf != 0, palette::kNeginf, fmt::format("-Inf ({})", total.neginf));
  explain(has_mixed, palette::kMixed, "several of those");
  explain(reach.low < range_.low, palette::kBelow, "clipped, down to " + brief(reach.low, precision));
  explain(reach.high > range_.high, palette::kAbove, "clipped, up to " + brief(reach.high, precision));

  std::vector<std::string> layout;
  if (plan_.tiles > 1)
    layout.push_back(fmt::format("{} tiles of {} x {} in C order, {} across", plan_.tiles, plan_.rows,
                                 plan_.columns, plan_.tiles_across));
  if (plan_.is_stacked)
    layout.push_back(fmt::format("too many tiles, so their {} rows are stacked", plan_.rows));
  if (plan_.row_step * plan_.column_step > 1)
    layout.push_back(fmt::format("a cell is the {} of {} x {} elements",
                                 is_image_ ? "mean" : "greatest in magnitude", plan_.row_step,
                                 plan_.column_step));
  return join(parts, "    ") + "\n" + (layout.empty() ? "" : join(layout, "; ") + "\n");
}

}  // namespace tensorloupe
