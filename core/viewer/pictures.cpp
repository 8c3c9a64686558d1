#include "core/viewer/pictures.h"

#include "core/compute/operations.h"
#include "core/format/number.h"
#include "core/format/palette.h"
#include "core/scan/statistics/matches.h"
#include "core/scan/statistics/statistics.h"
#include "core/tensor/layout.h"

namespace tensorloupe::viewer {
namespace {

constexpr std::int64_t kMostWindowCells = 1 << 22;
constexpr std::int64_t kMostTexts = 1 << 14;
constexpr std::int64_t kThumbnailSide = 20;
constexpr int kLeastScaleDigits = 4;
constexpr int kShades = 255;  // An odd number has a middle, for 0.

std::vector<Color> ramp(bool is_diverging) {
  std::vector<Color> colors(kShades);
  for (int i = 0; i < kShades; ++i) colors[i] = palette::shade(is_diverging, i / (kShades - 1.0));
  return colors;
}

void require(bool holds) {
  if (!holds) throw Error(ErrorKind::Usage, "the request does not fit the tensor", "reload the page");
}

Shape index_in(const nlohmann::json& list, const TensorView& view) {
  const auto index = list.get<Shape>();
  require(std::ssize(index) == view.rank());
  for (std::int64_t axis = 0; axis < view.rank(); ++axis)
    require(index[axis] >= 0 && index[axis] < view.axes()[axis].length);
  return index;
}

// Some rows and columns at one index of every other axis. An axis of -1 has the length 1.
struct Window {
  Shape start;
  std::array<std::int64_t, 2> axes;
  TensorView matrix;

  static Window of(const TensorView& view, const nlohmann::json& request, const nlohmann::json& box) {
    const Shape start = index_in(box.at("start"), view);
    const auto axes = request.at("axes").get<std::array<std::int64_t, 2>>();
    const auto size = box.at("size").get<std::array<std::int64_t, 2>>();
    require(axes[0] != axes[1] || axes[0] == -1);
    Axes sides;
    for (std::size_t side = 0; side < 2; ++side) {
      const std::int64_t axis = axes.at(side);
      require(axis >= -1 && axis < view.rank());
      require(size.at(side) >= 1 && size.at(side) <= (axis < 0 ? 1 : view.axes()[axis].length - start[axis]));
      sides.push_back({size.at(side), axis < 0 ? 0 : view.axes()[axis].byte_stride});
    }
    return {start, axes, view.with(address_of(view, ravel(start, view.shape())), sides)};
  }
};

// The element that gives a box its colour: a NaN, an infinity, or the greatest in magnitude.
Shape peak_index(const TensorView& box, Job& job) {
  const Tally tally = tally_of(box, job);
  std::int64_t position = 0;
  if (tally.min && tally.max)
    position =
        -to_double(tally.min->value) > to_double(tally.max->value) ? tally.min->index : tally.max->index;
  for (const auto& first : {tally.first_neginf, tally.first_posinf, tally.first_nan})
    position = first.value_or(position);
  return unravel(position, box.shape());
}

Reply reply_of(std::span<const Extent> cells, bool has_bounds) {
  Reply reply{Json::object()};
  reply.numbers.reserve(cells.size() * (has_bounds ? 2 : 1));
  for (const Extent& cell : cells) {
    if (has_bounds) reply.numbers.push_back(cell.low);
    reply.numbers.push_back(has_bounds ? cell.high : cell.peak());
  }
  return reply;
}

}  // namespace

Json palette_json() {
  return {{"sequential", ramp(false)},
          {"diverging", ramp(true)},
          {"nan", palette::kNan.pixel.color},
          {"posinf", palette::kPosinf.pixel.color},
          {"neginf", palette::kNeginf.pixel.color},
          {"above", palette::kAbove.pixel.color},
          {"below", palette::kBelow.pixel.color}};
}

Json scale_json(std::span<const Extent> cells, bool is_image, const std::vector<double>& included) {
  // More would only slow the sort. The ends are always among them.
  const std::size_t stride = 1 + (cells.size() >> 15);
  std::vector<double> values;
  Extent ends{HUGE_VAL, -HUGE_VAL};
  for (std::size_t i = 0; i < cells.size(); ++i) {
    for (const double value : {cells[i].low, cells[i].high}) {
      if (!std::isfinite(value)) continue;
      ends = {std::min(ends.low, value), std::max(ends.high, value)};
      if (i % stride == 0) values.push_back(value);
    }
  }
  if (ends.low <= ends.high) values.insert(values.end(), {ends.low, ends.high});
  auto [low, high] = palette::robust_range(std::move(values), is_image);
  for (const double value : included) {
    low = std::min(low, value);
    high = std::max(high, value);
  }
  // They show a 2000th of the range, beside the end of the greater magnitude.
  const double step = low == high ? 0 : (high - low) / std::max(-low, high) / 2000;
  const int digits = precision_to_tell_apart(1.0, 1 - step, kLeastScaleDigits);
  return {{"range", Json::array({low, high})}, {"digits", precision_to_tell_apart(low, high, digits)}};
}

Reply picture_reply(const TensorView& view, const nlohmann::json& request, Overviews& overviews, Job& job) {
  const auto [row_step, column_step] = request.at("steps").get<std::array<std::int64_t, 2>>();
  require(row_step >= 1 && column_step >= 1);
  nlohmann::json names;
  for (const char* const key : {"key", "against", "is_against_previous", "part", "axes"})
    names.push_back(request.value(key, nlohmann::json()));
  const std::string subject = names.dump();
  std::vector<Extent> cells;
  for (const nlohmann::json& box : request.at("boxes")) {
    auto [start, axes, matrix] = Window::of(view, request, box);
    const Shape size = matrix.shape();
    require(divide_up(size[0], row_step) * divide_up(size[1], column_step) <=
            kMostWindowCells - std::ssize(cells));
    poll_cancellation();
    Overviews::Part part{"", {1, 1}, {0, 0}, matrix};
    for (std::size_t side = 0; side < 2; ++side) {
      if (axes.at(side) < 0) continue;
      part.whole.at(side) = view.axes()[axes.at(side)].length;
      part.corner.at(side) = std::exchange(start[axes.at(side)], 0);
    }
    part.matrix_name = subject + list_text(start);
    std::ranges::copy(overviews.extents(part, {row_step, column_step}, job), std::back_inserter(cells));
  }
  const std::string mode = request.at("mode");
  Reply reply = reply_of(cells, mode != "heat");
  if (request.contains("scale_includes"))
    reply.object["scale"] = scale_json(cells, mode == "image", request.at("scale_includes"));
  return reply;
}

Reply thumbnail_reply(const TensorView& view, Job& job) {
  require(view.element_count() != 0);
  // All axes but the last are folded into the rows.
  const TensorView matrix = view.rank() <= 2
                                ? with_rank(view, 2)
                                : compute::reshape(view, {-1, view.axes().back().length}).opened();
  const Shape size = matrix.shape();
  const std::int64_t column_step = divide_up(size[1], kThumbnailSide);
  const std::vector<Extent> cells = extents_of(matrix, divide_up(size[0], kThumbnailSide), column_step, job);
  Reply reply = reply_of(cells, false);
  reply.object = {{"columns", divide_up(size[1], column_step)}, {"scale", scale_json(cells, false)}};
  return reply;
}

Json texts_reply(const TensorView& view, const nlohmann::json& request, int precision) {
  std::vector<std::string> texts;
  for (const nlohmann::json& box : request.at("boxes")) {
    const TensorView matrix = Window::of(view, request, box).matrix;
    require(matrix.element_count() <= kMostTexts - std::ssize(texts));
    for (const Scalar& value : read_all_items(matrix).values) texts.push_back(brief(value, precision));
  }
  return {{"texts", texts}};
}

Json element_reply(const TensorView& view, const nlohmann::json& request, Job& job) {
  auto [index, axes, matrix] = Window::of(view, request, request.at("box"));
  const Shape offset = matrix.element_count() == 1 ? Shape{0, 0} : peak_index(matrix, job);
  for (std::size_t side = 0; side < 2; ++side) {
    if (axes.at(side) >= 0) index[axes.at(side)] += offset[side];
  }
  return element_json(view, index, job);
}

Json search_reply(const TensorView& view, const nlohmann::json& request, Job& job) {
  require(view.element_count() != 0);
  const nlohmann::json& after = request.at("after");
  const std::int64_t start =
      after.is_null() ? 0 : (ravel(index_in(after, view), view.shape()) + 1) % view.element_count();
  const ElementTest test{request.at("what") == "nan" ? ElementTest::Kind::Nan : ElementTest::Kind::Inf};
  const std::optional<std::int64_t> found = next_match(view, test, start, job);
  return {{"index", found ? Json(unravel(*found, view.shape())) : Json()}};
}

}  // namespace tensorloupe::viewer
