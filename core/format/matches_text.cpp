#include "core/format/matches_text.h"

#include <fmt/core.h>

#include "core/base/cancellation.h"
#include "core/base/text.h"
#include "core/format/json_parts.h"
#include "core/format/number.h"
#include "core/format/table.h"

namespace tensorloupe {

std::string matches_phrase(const TensorView& view, const Matches& matches) {
  const std::int64_t total = view.element_count();
  return fmt::format("{} of {} elements{} match {}", matches.count, total,
                     matches.count == 0 ? "" : " (" + share_text(matches.count, total) + ")",
                     printable(matches.test));
}

std::string matches_text(const ResolvedTensor& resolved, const Matches& matches, int precision) {
  std::string text = fmt::format("{} {}: {}\n{}", signature(resolved.view), resolved.device,
                                 matches_phrase(resolved.view, matches),
                                 element_rows(matches.first, resolved.view.shape(), precision));
  if (const std::int64_t rest = matches.count - std::ssize(matches.first); rest > 0)
    text += fmt::format("  and {} more, which --full lists\n", rest);
  return text + note_line(resolved);
}

std::string matches_json(const ResolvedTensor& resolved, const Matches& matches) {
  using namespace json;
  const Shape shape = resolved.view.shape();
  Json object = describe(resolved);
  object["matches"] = matches.count;
  object["complete"] = matches.count == std::ssize(matches.first);
  Json indices = Json::array();
  Json values = Json::array();
  for (const Element& element : matches.first) {
    poll_cancellation();
    indices.push_back(unravel(element.index, shape));
    values.push_back(number(element.value));
  }
  object["indices"] = std::move(indices);
  object["values"] = std::move(values);
  return text(object) + "\n";
}

}  // namespace tensorloupe
