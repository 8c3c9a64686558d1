#include "core/checkpoint/listing_report.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/format/number.h"

namespace tensorloupe::checkpoint {
namespace {

// "1.24 billion"
std::string count_text(std::int64_t count) {
  const auto number = static_cast<double>(count);
  if (number < 1e6) return std::to_string(count);
  return number < 999.5e6 ? fmt::format("{:.3g} million", number / 1e6)
                          : fmt::format("{:.2f} billion", number / 1e9);
}

}  // namespace

bool ListingReport::takes(const ListedEntry& entry) const {
  return !style_.only_bad || !entry.health || entry.health->is_bad();
}

void ListingReport::add(const ListedEntry& entry) {
  if (!style_.is_flat && !style_.only_bad) return tree_.add(entry);
  const TableRow headings =
      style_.with_statistics ? inventory_headings() : TableRow{"  tensor", "dtype[shape]", "size"};
  if (!table_) table_.emplace(2).add(with_free_cell(headings, headings.size()));
  if (entry.health) {
    table_->add(with_free_cell(inventory_row(*entry.health, style_.precision), headings.size()));
  } else if (const std::optional<Outline>& outline = entry.outline) {
    table_->add({"  #" + printable(entry.name), signature(outline->stored_as(), outline->shape),
                 byte_size_text(outline->stored_bytes), ""});
  }
}

std::vector<std::string> ListingReport::remarks(const ListingSummary& summary) const {
  std::vector<std::string> lines = summary.remarks;
  // Without --bad, an entry that cannot be read has a row.
  std::ranges::move((style_.only_bad ? summary.unchecked() : summary.not_searched).lines(),
                    std::back_inserter(lines));
  const Totals& totals = summary.totals;
  if (totals.unmeasured != 0)
    lines.push_back(fmt::format("the sizes leave out {}", counted(totals.unmeasured, "tensor")));
  lines.push_back(
      (style_.with_statistics ? fmt::format("{} of {} tensors are bad", totals.bad, totals.tensors)
                              : "no values were read") +
      (totals.unreadable.empty() ? ""
                                 : fmt::format(", and {} could not be read", totals.unreadable.count())) +
      (summary.not_searched.empty() ? ""
                                    : fmt::format("; {} more not checked", summary.not_searched.count())));
  return lines;
}

std::string ListingReport::text(const ListingSummary& summary) && {
  const Totals& totals = summary.totals;
  std::vector<std::pair<std::int64_t, std::string_view>> dtypes;
  dtypes.reserve(totals.bytes_by_dtype.size());
  for (const auto& [dtype, bytes] : totals.bytes_by_dtype) dtypes.emplace_back(bytes, dtype);
  std::ranges::sort(dtypes, std::greater());
  std::vector<std::string> shares;
  shares.reserve(dtypes.size());
  for (const auto& [bytes, dtype] : dtypes)
    shares.push_back(fmt::format("{} of {}", byte_size_text(bytes), dtype));

  std::string text = table_ ? table_->text() : std::move(tree_).text();
  text +=
      printable(fmt::format("{}: {}{}; {}, {} elements, {}", summary.path.string(), summary.format,
                            summary.file_count == 1 ? "" : fmt::format(" in {} files", summary.file_count),
                            counted(totals.tensors, "tensor"), count_text(totals.elements),
                            shares.size() == 1 ? shares.front() : byte_size_text(totals.bytes))) +
      "\n";
  if (shares.size() > 1) text += "  " + join(shares, ", ") + "\n";
  if (totals.is_quantized)
    text += fmt::format("  {:.3g} bits for each element\n", bits_per_element(totals.bytes, totals.elements));
  for (const std::string& remark : remarks(summary)) text += "  " + printable(remark) + "\n";
  return text;
}

json::Json ListingReport::json(const ListingSummary& summary) const {
  const Totals& totals = summary.totals;
  json::Json by_dtype = json::Json::object();
  for (const auto& [dtype, bytes] : totals.bytes_by_dtype) by_dtype[dtype] = bytes;
  return {{"remarks", remarks(summary)},
          {"not_searched", summary.not_searched.count()},
          {"unchecked", json::unchecked_json(summary.unchecked())},
          {"format", summary.format},
          {"files", summary.file_count},
          {"totals",
           {{"tensors", totals.tensors},
            {"elements", totals.elements},
            {"bytes", totals.bytes},
            {"bytes_by_dtype", by_dtype},
            {"bad", style_.with_statistics ? json::Json(totals.bad) : json::Json()},
            {"unreadable", totals.unreadable.count()}}}};
}

json::Json entry_json(const ListedEntry& entry) {
  json::Json object = entry.health ? listed_json(*entry.health) : json::Json{{"name", "#" + entry.name}};
  object["entry"] = entry.name;
  if (const std::optional<Outline>& outline = entry.outline) {
    object.update({{"dtype", outline->dtype},
                   {"shape", outline->shape},
                   {"bytes", outline->stored_bytes},
                   {"scheme", outline->scheme.empty() ? json::Json() : json::Json(outline->scheme)},
                   {"bits", bits_per_element(outline->stored_bytes, outline->element_count())}});
  }
  return object;
}

}  // namespace tensorloupe::checkpoint
