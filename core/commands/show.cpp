#include <fmt/core.h>

#include <cstdlib>

#include "core/base/text.h"
#include "core/commands/command.h"
#include "core/commands/shared_options.h"
#include "core/compute/operations.h"
#include "core/format/heat_map.h"
#include "core/format/line_plot.h"
#include "core/format/number.h"
#include "core/io/png.h"
#include "core/operand/resolve.h"
#include "core/tensor/layout.h"
#include "core/tensor/slice.h"
#include "core/viewer/report.h"

namespace tensorloupe {
namespace {

constexpr std::int64_t kMaxSide = 2048;

Colors colors_of(Console& console) {
  const auto variable = [](const char* name) {
    const char* const value = std::getenv(name);
    return std::string_view(value == nullptr ? "" : value);
  };
  if (!variable("NO_COLOR").empty() || variable("TERM") == "dumb" || !console.terminal().has_color ||
      !console.supports_unicode())
    return Colors::None;
  return variable("COLORTERM") == "truecolor" || variable("COLORTERM") == "24bit" ? Colors::True
                                                                                  : Colors::Indexed;
}

Canvas canvas_for(const Arguments& arguments, Console& console, Colors colors) {
  // A character is twice as tall as it is wide, so without half blocks a picture has half the rows.
  Canvas canvas = arguments.has("png")
                      ? Canvas{1024, 1024, 32, 4}
                      : Canvas{std::clamp<std::int64_t>(console.terminal().columns.value_or(101) - 1, 8, 200),
                               colors == Colors::None ? 32 : 64, colors == Colors::None ? 1 : 4, 1};
  canvas.width = arguments.integer("width", 1, kMaxSide).value_or(canvas.width);
  canvas.height = arguments.integer("height", 1, kMaxSide).value_or(canvas.height);
  canvas.keeps_aspect = arguments.has("image");
  if (canvas.keeps_aspect && arguments.has("png")) canvas.max_zoom = 1;
  return canvas;
}

std::optional<HeatRange> range_option(const Arguments& arguments) {
  const std::optional<std::string> text = arguments.value("range");
  if (!text) return std::nullopt;
  const std::size_t cut = std::min(text->find_first_of(",:"), text->size() - 1);
  const std::optional<double> low = parse_real(trim(text->substr(0, cut)));
  const std::optional<double> high = parse_real(trim(text->substr(cut + 1)));
  if (low && high && *low < *high && std::isfinite(*low) && std::isfinite(*high))
    return HeatRange{*low, *high};
  throw Error(ErrorKind::Usage, fmt::format("--range cannot be '{}'", *text), "give LOW,HIGH, such as -1,1");
}

// Red, green and blue; or grey alone. A fourth channel is left out.
std::vector<TensorView> channels_of(const TensorView& view, const Arguments& arguments) {
  if (view.rank() == 2) return {view};
  const auto is_channels = [&](std::int64_t axis) {
    return view.rank() > 2 &&
           std::ranges::count(std::array{1, 3, 4}, view.axes()[view.rank() + axis].length) != 0;
  };
  const bool is_planar = arguments.has("chw") || !is_channels(-1);
  if (is_planar && !is_channels(-3)) {
    throw Error(ErrorKind::Usage, fmt::format("{} is no image in HWC or CHW", signature(view)),
                "slice it to 1, 3 or 4 channels, or leave out --image");
  }
  const bool is_grey = view.axes()[view.rank() - (is_planar ? 3 : 1)].length == 1;
  std::vector<TensorView> channels;
  for (std::int64_t i = 0; i < (is_grey ? 1 : 3); ++i) {
    std::vector<Index> indices{Ellipsis{}, arguments.has("bgr") && !is_grey ? 2 - i : i};
    if (is_planar) indices.insert(indices.end(), {Slice{}, Slice{}});
    channels.push_back(apply_indices(view, indices));
  }
  return channels;
}

void check_options(const Arguments& arguments) {
  if (arguments.has("image") && arguments.has("against"))
    throw Error(ErrorKind::Usage, "an error is drawn as a heat map, not as an image", "leave out --image");
  if (!arguments.has("image") && (arguments.has("bgr") || arguments.has("chw")))
    throw Error(ErrorKind::Usage, "--bgr and --chw describe an image", "add --image");
  if (arguments.has("line") && arguments.has("image"))
    throw Error(ErrorKind::Usage, "it cannot be both a line and an image", "leave out --line or --image");
  for (const char* option : {"png", "line", "image", "range", "width", "height"}) {
    if (arguments.has("html") && arguments.has(option))
      throw Error(ErrorKind::Usage, fmt::format("--html takes no --{}", option),
                  "the page has its own controls");
  }
}

std::string save_png(const Picture& picture, const std::string& title, const Arguments& arguments) {
  const std::string path = arguments.required("png", "PATH");
  OutputFile file(expanded_path(path), arguments.has("force"));
  write_png(picture, file);
  file.commit();
  return fmt::format("{}: drawn in {}, {} x {} pixels\n", title, printable(path), picture.width,
                     picture.height());
}

std::string save_html(const ResolvedTensor& tensor, const ResolvedTensor* reference, const std::string& title,
                      const Arguments& arguments, const Context& context) {
  const std::string path = arguments.required("html", "PATH");
  OutputFile file(expanded_path(path), arguments.has("force"));
  Job job = context.job();
  const auto [html, remark] =
      viewer::report_of(tensor, reference, static_cast<int>(context.session.settings.precision), job);
  file.write(html);
  file.commit();
  return fmt::format("{}: written to {} ({})\n{}", title, printable(path), byte_size_text(file.size()),
                     remark.empty() ? "" : "note: " + remark + "\n");
}

std::string plot_line(const TensorView& view, const std::string& title, const Arguments& arguments,
                      const Context& context) {
  const std::int64_t length = view.element_count();
  const std::optional<TensorView> row = with_unit_axes(view, {1, length});
  if (!row)
    throw Error(ErrorKind::Usage, "a line needs one axis, and this is " + signature(view),
                "slice it, as in t[0, :]");
  const Colors colors = colors_of(context.console);
  const bool is_png = arguments.has("png");
  const std::int64_t columns =
      std::clamp<std::int64_t>(context.console.terminal().columns.value_or(80), 24, 200);
  const std::int64_t width =
      arguments.integer("width", 1, kMaxSide).value_or(is_png ? 1024 : columns - LinePlot::kLabelWidth - 2);
  const std::int64_t height = arguments.integer("height", 4, kMaxSide)
                                  .value_or(is_png                   ? 384
                                            : colors == Colors::None ? 12
                                                                     : 24);
  const std::int64_t step = divide_up(length, width);
  Job job = context.job();
  const LinePlot plot(extents_of(*row, 1, step, job), step, length, range_option(arguments));
  const int precision = static_cast<int>(context.session.settings.precision);
  return (is_png ? save_png(plot.picture(width, height, true), title, arguments)
                 : title + "\n" + plot.text(width, height, colors, precision)) +
         plot.legend(colors, is_png, precision);
}

std::string run_show(Arguments& arguments, CommandContext& context) {
  check_options(arguments);
  std::optional<HeatRange> range = range_option(arguments);
  const std::optional<std::string> against = arguments.value("against");
  const auto both =
      against ? std::optional(resolve_pair({operand_in(arguments), *against}, context)) : std::nullopt;
  const ResolvedTensor resolved = both ? both->first : resolve(operand_in(arguments), context);
  std::string title = short_title(resolved);
  std::optional<TensorView> reference;
  require_numbers(resolved.view);
  if (both) {
    require_numbers(both->second.view);
    title += " minus " + short_title(both->second);
    reference = with_unit_axes(both->second.view, resolved.view.shape());
    if (!reference)
      throw Error(ErrorKind::Usage, "the shapes differ in " + title, "see what tensor-diff says");
  }
  if (resolved.view.element_count() == 0)
    throw Error(ErrorKind::Usage, title + " has no elements", "name another tensor");
  if (resolved.view.dtype().kind == NumberKind::Complex) title += ", by magnitude";

  if (arguments.has("html"))
    return save_html(resolved, both ? &both->second : nullptr, title, arguments, context) +
           note_line(resolved);
  if (arguments.has("line")) {
    return plot_line(reference ? compute::error_between(resolved.view, *reference).opened() : resolved.view,
                     title, arguments, context) +
           note_line(resolved);
  }

  const bool is_image = arguments.has("image");
  if (is_image && !range && resolved.view.dtype().name == "uint8") range = {0, UINT8_MAX};
  const std::vector<TensorView> planes =
      is_image ? channels_of(resolved.view, arguments) : std::vector{resolved.view};
  const Colors colors = colors_of(context.console);
  const Canvas canvas = canvas_for(arguments, context.console, colors);
  const HeatPlan plan = plan_heat(planes.front().shape(), canvas);
  Job job = context.job();
  std::vector<HeatGrid> grids = mapped(planes, [&](const TensorView& plane) {
    return pool(plane, reference ? &*reference : nullptr, plan, job);
  });

  const HeatMap map(plan, std::move(grids), is_image, range);
  const Picture picture = map.picture(canvas.gap);
  const std::optional<std::string> png = arguments.value("png");
  const std::string legend =
      map.legend(colors, png.has_value(), static_cast<int>(context.session.settings.precision)) +
      note_line(resolved);
  if (!png) return title + "\n" + picture_text(picture, colors) + legend;
  return save_png(picture, title, arguments) + legend;
}

}  // namespace

Command show_command() {
  return {
      .name = "tensor-show",
      .brief = "Draw a tensor as a heat map, a line or an image.",
      .usage = "TENSOR [options]",
      .examples =
          {
              {"scores", "a tile for each matrix in the last two axes"},
              {"t --against file:ref.npy", "where the error is"},
              {"frame --image --bgr", "an OpenCV picture"},
              {"t --range -1,1 --png t.png", "on a fixed scale, into a file"},
              {"logits[-1] --line", "values against their index"},
              {"t --against @good --html t.html", "the viewer's page in one file, for a bug report"},
          },
      .own_options =
          {
              {"against", "TENSOR", "draw the tensor minus this one", true},
              {"range", "LOW,HIGH", "fix the scale; by default, outliers are clipped"},
              {"line", "", "plot one axis as a line"},
              {"image", "", "take HWC or CHW for RGB"},
              {"bgr", "", "the image's channels are blue, green, red"},
              {"chw", "", "its channels come first, even if the last axis could be them"},
              {"png", "PATH", "write a picture, instead of drawing it here"},
              {"html", "PATH", "write a page that needs no server"},
              {"force", "", "overwrite that file"},
              {"width", "N", "the most pixels across"},
              {"height", "N", "the most pixels down"},
          },
      .notes =
          "Shrinking never hides a NaN or an infinity: each has a colour of its own.\nUnder NO_COLOR, or "
          "without a terminal, characters stand for the colours.",
      .run = run_show,
  };
}

}  // namespace tensorloupe
