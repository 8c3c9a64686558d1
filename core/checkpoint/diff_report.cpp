#include "core/checkpoint/diff_report.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/checkpoint/names.h"

namespace tensorloupe::checkpoint {
namespace {

using Result = EntryDiff::Result;

constexpr std::size_t kMostUngrouped = 16;
constexpr std::size_t kMostRows = 200;
constexpr std::size_t kMostFailures = 4;

// Higher is better. A difference that has no SNR is in the shape, or in NaNs.
double quality_of(const ErrorMeasures& error, Result result) {
  const double snr = error.snr.value_or(HUGE_VAL);
  return result == Result::Differs && std::isinf(snr) ? -HUGE_VAL : snr;
}

}  // namespace

Unchecked DiffSummary::unchecked() const {
  Unchecked all = not_searched;
  all.add(not_compared);
  return all;
}

json::Json DiffSummary::json() const {
  return {{"close", is_close()},
          {"first_difference", json::or_null(first_difference, std::identity())},
          {"only_in_tensor", only_in_tensor},
          {"only_in_reference", only_in_reference},
          {"ignored", ignored},
          {"share_compared", json::or_null(shares,
                                           [](const auto& both) {
                                             return json::Json{{"tensor", both.first},
                                                               {"reference", both.second}};
                                           })},
          {"unchecked", json::unchecked_json(unchecked())},
          {"order", has_recorded_order ? "recorded" : "names"},
          {"remarks", remarks}};
}

void DiffReport::add(const EntryDiff& diff) {
  rows_.push_back({diff.name, diff.error, diff.result, 1, diff.result == Result::Differs ? 1 : 0});
  if (diff.result == Result::NotCompared && failures_.size() < kMostFailures)
    failures_.push_back(fmt::format("{} is not compared: {}", diff.name, join(diff.notes, "; ")));
  if (diff.result != Result::Differs) return;
  if (diff.needs_snr && diff.error.snr) quantized_snrs_.push_back(*diff.error.snr);
  const double quality = quality_of(diff.error, diff.result);
  // Noise alone spreads the figures by a few decibels.
  constexpr double kNotablyWorse = 6;
  if (!worst_snr_) {
    first_text_ = diff.text(precision_);
    worst_snr_ = quality - kNotablyWorse;
  } else if (quality < worst_snr_) {
    worst_text_ = diff.text(precision_);
    worst_snr_ = quality;
  }
}

std::vector<DiffReport::Row> DiffReport::by_layer() const {
  std::vector<Row> layers;
  std::map<std::string, std::pair<std::size_t, double>> known;  // Its position, and its lowest quality.
  for (const Row& row : rows_) {
    const std::string layer = layer_of(row.name);
    if (layer.empty()) {
      layers.push_back(row);
      continue;
    }
    const auto [found, is_new] = known.emplace(layer, std::pair(layers.size(), HUGE_VAL));
    if (is_new) layers.push_back({layer, {}, Result::Same, 0});
    auto& [position, lowest] = found->second;
    Row& sum = layers[position];
    const double quality = quality_of(row.error, row.result);
    if (row.result > sum.result || (row.result == sum.result && quality < lowest)) {
      sum.worst = row.name.starts_with(layer + ".") ? row.name.substr(layer.size() + 1) : row.name;
      lowest = quality;
    }
    sum.error.merge(row.error);
    sum.result = std::max(sum.result, row.result);
    sum.differing += row.differing;
    ++sum.count;
  }
  return layers;
}

std::string DiffReport::table() const {
  const bool is_grouped = !lists_all_ && rows_.size() > kMostUngrouped;
  Table table(1);
  const auto add = [&](TableRow cells, const std::string& remark) {
    cells.push_back(printable(remark));
    table.add(cells);
  };
  const auto add_row = [&](const Row& row) {
    constexpr auto kWords = std::to_array({"same", "close", "?", "DIFFER"});
    const std::string share =
        row.count > 1 && row.differing != 0 ? fmt::format("{} of {}; ", row.differing, row.count) : "";
    // The figures of the rest of its layer would pass for those of a tensor that is not compared.
    add(error_row(printable(row.name), row.result == Result::NotCompared ? ErrorMeasures{} : row.error,
                  row.result == Result::Same, kWords.at(static_cast<std::size_t>(row.result))),
        row.count > 1 && !row.worst.empty() ? share + "worst: " + row.worst : "");
  };
  add(error_headings("tensor"), "");
  if (!is_grouped) {
    std::ranges::for_each(rows_, add_row);
    return table.text();
  }
  const std::vector<Row> layers = by_layer();
  // Of a very long table, the part around the first difference.
  const std::size_t first = std::ranges::find(layers, Result::Differs, &Row::result) - layers.begin();
  const std::size_t count = layers.size() > kMostRows ? kMostRows / 5 : layers.size();
  const std::size_t start = std::min(first - std::min(first, count / 4), layers.size() - count);
  std::ranges::for_each(std::span(layers).subspan(start, count), add_row);
  return table.text() +
         (count == layers.size()
              ? ""
              : fmt::format("  These are {} of {} rows. --all lists each tensor.\n", count, layers.size()));
}

std::vector<std::string> DiffReport::left_out(const DiffSummary& summary) const {
  std::vector<std::string> lines = failures_;
  for (const auto& [label, names] : {std::pair("only in the first", &summary.only_in_tensor),
                                     {"only in the reference", &summary.only_in_reference},
                                     {"ignored by the map", &summary.ignored}}) {
    if (!names->empty())
      lines.push_back(fmt::format("{}: {}", label, some_of(*names, lists_all_ ? names->size() : 8)));
  }
  std::ranges::move(summary.not_searched.lines(), std::back_inserter(lines));
  if (const auto& shares = summary.shares) {
    // Never rounded up to all.
    const auto percent = [](double share) { return std::floor(share * 1000) / 10; };
    lines.push_back(fmt::format("compared: {:.1f}% of the first, and {:.1f}% of the reference",
                                percent(shares->first), percent(shares->second)));
  }
  return lines;
}

std::vector<DiffReport::Row> DiffReport::worst_layers() const {
  std::vector<Row> layers = by_layer();
  std::erase_if(layers, [](const Row& row) { return row.result == Result::Same; });
  std::ranges::stable_sort(layers, {}, [](const Row& row) {
    return row.result == Result::Differs ? -HUGE_VAL : row.error.snr.value_or(HUGE_VAL);
  });
  return layers;
}

std::string DiffReport::ranking_text(const DiffSummary& summary) const {
  constexpr std::size_t kMostRanked = 10;
  const std::vector<Row> layers = worst_layers();
  Table table(1);
  TableRow headings = error_headings("hurt most");
  headings.back().clear();
  table.add(headings);
  for (const Row& row : std::span(layers).first(std::min(layers.size(), kMostRanked))) {
    const char* const trouble = row.result == Result::Differs       ? "has no SNR, see diff: "
                                : row.result == Result::NotCompared ? "not compared: "
                                                                    : "worst: ";
    table.add(error_row(printable(row.name), row.error, false,
                        row.worst.empty() && row.result == Result::Close
                            ? ""
                            : trouble + printable(row.worst.empty() ? row.name : row.worst)));
  }
  std::string text = layers.empty() ? "  no tensor that was compared has changed\n" : table.text();
  if (layers.size() > kMostRanked)
    text += fmt::format("  These are {} of {} that changed. tensorloupe diff shows all.\n", kMostRanked,
                        layers.size());
  for (const std::string& line : left_out(summary)) text += "  " + printable(line) + "\n";
  return text;
}

json::Json DiffReport::ranking_json(const DiffSummary& summary) const {
  json::Json object = summary.json();
  for (const char* const key : {"close", "first_difference", "order"}) object.erase(key);
  object["hurt_most"] = mapped(worst_layers(), [](const Row& row) {
    return json::Json{{"name", row.name},
                      {"worst", row.worst},
                      {"snr_db", json::or_null(row.error.snr, std::identity())},
                      {"cosine", json::or_null(row.error.cosine, std::identity())}};
  });
  return object;
}

std::string DiffReport::text(const DiffSummary& summary) const {
  std::string text = rows_.empty() ? "" : table();
  if (!first_text_.empty()) text += "\nfirst: " + first_text_;
  if (!worst_text_.empty()) text += "\nworst: " + worst_text_;

  std::vector<std::string> lines = left_out(summary);
  lines.insert(lines.end(), summary.remarks.begin(), summary.remarks.end());
  if (summary.differing > 1 && !summary.has_recorded_order)
    lines.emplace_back(
        "neither side records an order, so \"first\" goes by the names, as a usual model runs");
  if (std::vector<double> snrs = quantized_snrs_; !snrs.empty()) {
    std::ranges::sort(snrs);
    lines.push_back(
        fmt::format("quantized tensors differ by design; their median SNR is {:.1f} dB, and --snr DB passes "
                    "all that reach DB",
                    snrs[snrs.size() / 2]));
  }
  text += '\n';
  for (const std::string& line : lines) text += printable(line) + "\n";
  const std::size_t alone = summary.only_in_tensor.size() + summary.only_in_reference.size();
  const char* const verdict = summary.is_close() ? "close" : "not all compared";
  return text + fmt::format("{}: {} compared, of which {} {}{}{}{}\n", summary.differs() ? "DIFFER" : verdict,
                            counted(summary.compared, "tensor"),
                            summary.differing == 0 ? "none" : std::to_string(summary.differing),
                            summary.differing > 1 ? "differ" : "differs",
                            summary.not_compared.empty()
                                ? ""
                                : fmt::format("; {} could not be", summary.not_compared.count()),
                            summary.not_searched.empty()
                                ? ""
                                : fmt::format("; {} more not checked", summary.not_searched.count()),
                            alone == 0 ? "" : fmt::format("; {} on one side only", alone));
}

}  // namespace tensorloupe::checkpoint
