#include "core/format/statistics_text.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/format/number.h"

namespace tensorloupe {

std::string sparkline(const std::vector<std::int64_t>& counts, bool unicode) {
  constexpr auto kBlocks = std::to_array<std::string_view>({" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"});
  constexpr std::string_view kAscii = " .:-=+*#@";
  const auto tallest = static_cast<double>(std::ranges::max(counts));
  std::string line;
  for (const std::int64_t count : counts) {
    const auto level = static_cast<std::size_t>(std::ceil(8 * static_cast<double>(count) / tallest));
    line += unicode ? kBlocks.at(level) : kAscii.substr(level, 1);
  }
  return line;
}

namespace {

std::string place(const TensorView& view, std::int64_t index) {
  return list_text(unravel(index, view.shape()));
}

// "96 of 768 (12.5%), first at [6, 0]"
std::string count_text(const TensorView& view, std::int64_t count, std::optional<std::int64_t> first) {
  return fmt::format("{} of {} ({}){}", count, view.element_count(), share_text(count, view.element_count()),
                     first ? ", first at " + place(view, *first) : "");
}

std::string element_text(const TensorView& view, const Element& element, int precision) {
  return brief(element.value, precision) + " at " + place(view, element.index);
}

class Report {
 public:
  Report(const TensorView& view, const Statistics& statistics, const StatisticsStyle& style)
      : view_(view),
        statistics_(statistics),
        tally_(statistics.tally),
        style_(style),
        fine_(style.precision) {
    if (tally_.min && tally_.max)
      fine_ = precision_to_tell_apart(tally_.min->value, tally_.max->value, fine_);
  }

  std::string text() && {
    if (tally_.count == 0) return "  no elements\n";
    write_counts();
    for (const std::string& warning : warnings_of(view_, statistics_.symptoms, style_.precision))
      row("warn", warning);
    write_measures();
    if (!statistics_.first.empty()) {
      const std::string note = tally_.nan != 0 ? " (NaN skipped)" : "";
      row("first", brief_list(statistics_.first, fine_) + note);
      if (tally_.count - tally_.nan > kEndValues) row("last", brief_list(statistics_.last, fine_) + note);
    }
    if (statistics_.hash) row("hash", fmt::format("{:016x}", *statistics_.hash));
    write_omissions();
    return std::move(text_);
  }

 private:
  void row(std::string_view label, const std::string& content) {
    text_ += fmt::format("  {:<6} {}\n", label, content);
  }

  // Each kind of trouble gets a row of its own, and the rest share one.
  void write_counts() {
    std::string others;
    const auto write = [&](std::string_view label, std::int64_t count, std::optional<std::int64_t> first) {
      if (first) {
        row(label, count_text(view_, count, first));
      } else if (!view_.dtype().is_integer()) {
        others += fmt::format("    {} 0", label);
      }
    };
    write("NaN", tally_.nan, tally_.first_nan);
    write("+Inf", tally_.posinf, tally_.first_posinf);
    write("-Inf", tally_.neginf, tally_.first_neginf);
    row("zeros", count_text(view_, tally_.zeros, std::nullopt) + others);
  }

  void write_measures() {
    const Dtype& dtype = view_.dtype();
    const auto mean = tally_.mean(dtype);
    const auto deviation = tally_.standard_deviation();
    if (!tally_.min || !tally_.max || !mean || !deviation) {
      text_ += "  no value is finite\n";
      return;
    }
    if (tally_.finite() != tally_.count) {
      text_ +=
          fmt::format("  over the {} finite value{}:\n", tally_.finite(), tally_.finite() == 1 ? "" : "s");
    }
    const std::string by_magnitude = dtype.kind == NumberKind::Complex ? "    (by magnitude)" : "";
    row("min", fmt::format("{}    max {}{}", element_text(view_, *tally_.min, fine_),
                           element_text(view_, *tally_.max, fine_), by_magnitude));
    std::string moments = fmt::format("{}    std {}    sum {}    l2 {}", brief(*mean, fine_),
                                      brief(*deviation, style_.precision), brief(tally_.sum(dtype), fine_),
                                      brief(tally_.l2(), style_.precision));
    if (const auto& mode = statistics_.mode) {
      moments += fmt::format("    mode {} ({})", brief(mode->value, fine_),
                             mode->count == 1 ? "once" : fmt::format("{} times", mode->count));
    }
    row("mean", moments);
    if (const auto& histogram = statistics_.histogram) {
      const int precision = precision_to_tell_apart(histogram->edges.front(), histogram->edges.back(), fine_);
      row("hist", fmt::format("{} |{}| {}{}", brief(histogram->edges.front(), precision),
                              sparkline(histogram->counts, style_.unicode),
                              brief(histogram->edges.back(), precision), by_magnitude));
    }
  }

  void write_omissions() {
    std::vector<std::string> options;
    if (!statistics_.mode && tally_.finite() != 0) options.emplace_back("--mode");
    if (!statistics_.histogram && tally_.finite() != 0) options.emplace_back("--bins N");
    if (!statistics_.hash) options.emplace_back("--hash");
    if (!options.empty()) text_ += "  left out at this size, unless asked for: " + join(options, ", ") + "\n";
  }

  const TensorView& view_;
  const Statistics& statistics_;
  const Tally& tally_;
  const StatisticsStyle& style_;
  int fine_;  // The precision for numbers on the scale of the values.
  std::string text_;
};

}  // namespace

std::string statistics_text(const ResolvedTensor& resolved, const Statistics& statistics,
                            const StatisticsStyle& style) {
  std::string text = title_line(resolved) + "\n" + Report(resolved.view, statistics, style).text();
  if (statistics.along && statistics.tally.count != 0)
    text += axis_table(resolved.view, *statistics.along, style.precision);
  return text + note_line(resolved);
}

std::vector<std::string> measure_texts(const TensorView& view, const Tally& tally, int precision,
                                       std::string_view if_only_finite) {
  const auto counted = [&](std::int64_t count, std::optional<std::int64_t> first) {
    return count == 0 ? "0" : count_text(view, count, first);
  };
  std::vector<std::string> texts{
      counted(tally.nan, tally.first_nan), counted(tally.posinf, tally.first_posinf),
      counted(tally.neginf, tally.first_neginf), counted(tally.zeros, std::nullopt)};
  const auto mean = tally.mean(view.dtype());
  const auto deviation = tally.standard_deviation();
  if (tally.min && tally.max && mean && deviation) {
    const int fine = precision_to_tell_apart(tally.min->value, tally.max->value, precision);
    for (const std::string& text :
         {element_text(view, *tally.min, fine), element_text(view, *tally.max, fine), brief(*mean, fine),
          brief(*deviation, precision), brief(tally.sum(view.dtype()), fine), brief(tally.l2(), precision)})
      texts.push_back(text + std::string(tally.finite() == tally.count ? "" : if_only_finite));
  }
  texts.resize(kMeasureLabels.size(), "no value is finite");
  return texts;
}

}  // namespace tensorloupe
