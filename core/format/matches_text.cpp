#include "core/format/matches_text.h"

#include <fmt/core.h>

#include "core/format/json_parts.h"
#include "core/format/number.h"
#include "core/format/table.h"
#include "core/host/interrupt.h"
#include "core/host/text.h"

namespace tensorloupe {

std::string matches_phrase(const TensorView& view, const Matches& matches) {
  const std::int64_t total = view.element_count();
  return fmt::format("{} of {} elements{} match {}", matches.count, total,
                     matches.count == 0 ? "" : " (" + share_text(matches.count, total) + ")",
                     printable(matches.test));
}

std::string matches_text(const Heading& heading, const Matches& matches, int precision) {
  const Shape shape = heading.view.shape();
  std::vector<TableRow> rows;
  rows.reserve(matches.first.size());
  for (const Element& element : matches.first) {
    poll_interrupt();
    rows.push_back({list_text(unravel(element.index, shape)), brief(element.value, precision)});
  }
  std::string text = fmt::format("{} {}: {}\n{}", signature(heading.view), heading.device,
                                 matches_phrase(heading.view, matches), rows.empty() ? "" : aligned(rows, 1));
  if (matches.count > std::ssize(rows))
    text += fmt::format("  and {} more, which --full lists\n", matches.count - std::ssize(rows));
  return text + note_line(heading);
}

std::string matches_json(const Heading& heading, const Matches& matches) {
  using namespace json;
  const Shape shape = heading.view.shape();
  Json object = describe(heading);
  object["matches"] = matches.count;
  object["complete"] = matches.count == std::ssize(matches.first);
  Json indices = Json::array();
  Json values = Json::array();
  for (const Element& element : matches.first) {
    poll_interrupt();
    indices.push_back(unravel(element.index, shape));
    values.push_back(number(element.value));
  }
  object["indices"] = std::move(indices);
  object["values"] = std::move(values);
  return text(object) + "\n";
}

}  // namespace tensorloupe
