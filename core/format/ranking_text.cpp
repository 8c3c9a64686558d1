#include <fmt/core.h>

#include "core/base/cancellation.h"
#include "core/base/text.h"
#include "core/format/json_parts.h"
#include "core/format/matches_text.h"
#include "core/format/number.h"
#include "core/format/table.h"

namespace tensorloupe {
namespace {

// Values that differ must not look tied.
int precision_for(const std::vector<Element>& line, int precision) {
  for (std::size_t i = 1; i < line.size(); ++i) {
    poll_cancellation();
    precision = precision_to_tell_apart(line[i - 1].value, line[i].value, precision);
  }
  return precision;
}

Shape other_lengths(const TensorView& view, const Ranking& ranking) {
  if (!ranking.request.axis) return {};
  Shape shape = view.shape();
  shape.erase(shape.begin() + *ranking.request.axis);
  return shape;
}

// "[0, :]  17: 0.61  4: 0.2"
std::string lines_text(const TensorView& view, const Ranking& ranking, std::int64_t most_lines,
                       int precision) {
  const std::int64_t axis = ranking.request.axis.value_or(0);
  const Shape shape = view.shape();
  const Shape others = other_lengths(view, ranking);
  const std::int64_t shown = std::min<std::int64_t>(std::ssize(ranking.lines), most_lines);
  const std::size_t columns = 1 + std::min(ranking.request.count, shape[axis]);
  Table table(columns);
  for (std::int64_t number = 0; number < shown; ++number) {
    std::vector<std::string> place = decimal_texts(unravel(number, others));
    place.insert(place.begin() + axis, ":");
    TableRow row{"[" + join(place, ", ") + "]"};
    const int digits = precision_for(ranking.lines[number], precision);
    for (const Element& element : ranking.lines[number])
      row.push_back(fmt::format("{}: {}", unravel(element.index, shape)[axis], brief(element.value, digits)));
    if (row.size() == 1) row.emplace_back();
    table.add(row);
  }
  const std::int64_t rest = std::ssize(ranking.lines) - shown;
  return table.text() + (rest == 0 ? "" : fmt::format("  and {} more, which --full lists\n", rest));
}

template <class Word>
void append_nested(const Ranking& ranking, std::span<const std::int64_t> lengths, std::size_t& next,
                   const Word& word, std::string& text) {
  text += '[';
  const std::vector<Element>* const line = lengths.empty() ? &ranking.lines[next++] : nullptr;
  for (std::int64_t i = 0; i < (line != nullptr ? std::ssize(*line) : lengths.front()); ++i) {
    poll_cancellation();
    if (i != 0) text += ',';
    if (line != nullptr) {
      text += json::text(word((*line)[i]));
    } else {
      append_nested(ranking, lengths.subspan(1), next, word, text);
    }
  }
  text += ']';
}

}  // namespace

std::string ranking_text(const ResolvedTensor& resolved, const Ranking& ranking, std::int64_t most_lines,
                         int precision) {
  const TensorView& view = resolved.view;
  const auto& [count, is_top, axis] = ranking.request;
  return fmt::format("{} {}: {} {}{}{}\n{}{}", signature(view), resolved.device, is_top ? "top" : "bottom",
                     count, axis ? fmt::format(" along axis {}", *axis) : "",
                     ranking.nan == 0 ? "" : fmt::format(", apart from {}", counted(ranking.nan, "NaN")),
                     axis ? lines_text(view, ranking, most_lines, precision)
                          : element_rows(ranking.lines.front(), view.shape(),
                                         precision_for(ranking.lines.front(), precision)),
                     note_line(resolved));
}

std::string ranking_json(const ResolvedTensor& resolved, const Ranking& ranking) {
  json::Json object = json::describe(resolved);
  object["nan"] = ranking.nan;
  if (ranking.request.axis) object["axis"] = *ranking.request.axis;
  std::string text = json::text(object);
  text.pop_back();
  const auto append = [&](std::string_view key, const auto& word) {
    std::size_t next = 0;
    text += fmt::format(R"(,"{}":)", key);
    append_nested(ranking, other_lengths(resolved.view, ranking), next, word, text);
  };
  const Shape shape = resolved.view.shape();
  append("values", [](const Element& element) { return json::number(element.value); });
  append("indices", [&](const Element& element) { return json::Json(unravel(element.index, shape)); });
  return text + "}\n";
}

}  // namespace tensorloupe
