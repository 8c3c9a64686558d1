#include "core/format/line_plot.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/format/number.h"

namespace tensorloupe {
namespace {

constexpr Pixel kLine{{66, 133, 214}, '*'};
constexpr Pixel kZeroLine{{150, 150, 150}, '.'};
constexpr Pixel kPaper{{255, 255, 255}, '_'};
constexpr palette::Special kCutOff{{{235, 140, 30}, '!'}, "orange"};

}  // namespace

LinePlot::LinePlot(std::vector<Extent> cells, std::int64_t step, std::int64_t length,
                   std::optional<palette::Range> range)
    : cells_(std::move(cells)), step_(step), length_(length), range_(range) {
  for (const Extent& cell : cells_) {
    if (range || special_of(cell) != nullptr) continue;
    const palette::Range so_far = range_.value_or(palette::Range{cell.low, cell.high});
    range_ = {std::min(so_far.low, cell.low), std::max(so_far.high, cell.high)};
  }
}

const palette::Special* LinePlot::special_of(const Extent& cell) {
  if (std::isnan(cell.low)) return &palette::kNan;
  const bool is_high = cell.high == HUGE_VAL;
  const bool is_low = cell.low == -HUGE_VAL;
  return is_high && is_low ? &palette::kMixed
         : is_high         ? &palette::kPosinf
         : is_low          ? &palette::kNeginf
                           : nullptr;
}

std::int64_t LinePlot::row_of(double value, std::int64_t height) const {
  if (!range_ || range_->low == range_->high) return height / 2;
  const Wide high = range_->high;
  return std::lround(
      static_cast<double>(std::clamp<Wide>((high - value) / (high - range_->low), 0, 1) * (height - 1)));
}

Picture LinePlot::picture(std::int64_t width, std::int64_t height, bool has_background) const {
  const std::int64_t zoom = width / std::ssize(cells_);
  Picture picture{zoom * std::ssize(cells_)};
  picture.pixels.resize(picture.width * height, has_background ? kPaper : Pixel());
  if (range_ && range_->is_diverging())
    std::fill_n(&picture.pixels[row_of(0, height) * picture.width], picture.width, kZeroLine);
  const auto draw = [&](std::int64_t x, std::int64_t top, std::int64_t bottom, Pixel pixel) {
    for (std::int64_t y = top; y <= bottom; ++y) picture.pixels[(y * picture.width) + x] = pixel;
  };
  for (std::int64_t x = 0; x < picture.width; ++x) {
    const Extent& cell = cells_[x / zoom];
    if (const palette::Special* const special = special_of(cell)) {
      draw(x, 0, height - 1, special->pixel);
      continue;
    }
    std::int64_t top = row_of(cell.high, height);
    std::int64_t bottom = row_of(cell.low, height);
    // It joins the cell before.
    if (const Extent& before = cells_[std::max<std::int64_t>(x - 1, 0) / zoom];
        special_of(before) == nullptr) {
      top = std::min(top, row_of(before.low, height) + 1);
      bottom = std::max(bottom, row_of(before.high, height) - 1);
    }
    draw(x, top, bottom, kLine);
    if (range_ && cell.high > range_->high) draw(x, 0, 0, kCutOff.pixel);
    if (range_ && cell.low < range_->low) draw(x, height - 1, height - 1, kCutOff.pixel);
  }
  return picture;
}

std::string LinePlot::text(std::int64_t width, std::int64_t height, Colors colors, int precision) const {
  const Picture drawn = picture(width, height, false);
  const palette::Range range = range_.value_or(palette::Range{NAN, NAN});
  if (range_) precision = precision_to_tell_apart(range.low, range.high, precision);
  const std::string top = range_ ? brief(range.high, precision) : "";
  const std::string bottom = range_ ? brief(range.low, precision) : "";
  const std::size_t margin = std::max(top.size(), bottom.size());
  const std::string rows = picture_text(drawn, colors);
  std::string text;
  for (std::size_t at = 0; at < rows.size();) {
    const std::size_t end = rows.find('\n', at) + 1;
    text += fmt::format("{:>{}} |{}",
                        at == 0              ? top
                        : end == rows.size() ? bottom
                                             : "",
                        margin, std::string_view(rows).substr(at, end - at));
    at = end;
  }
  return text + fmt::format("{:{}}0{:>{}}\n", "", margin + 2,
                            length_ > 1 ? fmt::format(" {}", length_ - 1) : "",
                            length_ > 1 ? drawn.width - 1 : 0);
}

std::string LinePlot::legend(Colors colors, bool names_colors, int precision) const {
  std::vector<std::string> parts;
  if (names_colors && range_) {
    precision = precision_to_tell_apart(range_->low, range_->high, precision);
    parts.push_back(fmt::format("{} (bottom) to {} (top), indices 0 to {}", brief(range_->low, precision),
                                brief(range_->high, precision), length_ - 1));
  }
  const auto explain = [&](const palette::Special& special, std::string_view meaning) {
    parts.push_back(fmt::format(
        "{} {}", names_colors ? std::string(special.color_name) + ":" : swatches({special.pixel}, colors),
        meaning));
  };
  for (const auto& [special, meaning] : {std::pair{&palette::kNan, "NaN"},
                                         {&palette::kPosinf, "+Inf"},
                                         {&palette::kNeginf, "-Inf"},
                                         {&palette::kMixed, "both infinities"}}) {
    if (std::ranges::count(cells_, special, special_of) != 0) explain(*special, meaning);
  }
  const auto is_cut = [&](const Extent& cell) {
    return range_ && special_of(cell) == nullptr && (cell.low < range_->low || cell.high > range_->high);
  };
  if (std::ranges::any_of(cells_, is_cut)) explain(kCutOff, "beyond the range");
  if (step_ > 1)
    parts.push_back(fmt::format("a column spans the least to the greatest of {} elements", step_));
  return parts.empty() ? "" : join(parts, "    ") + "\n";
}

}  // namespace tensorloupe
