#include "core/format/json.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/cancellation.h"
#include "core/base/text.h"
#include "core/format/statistics_text.h"

namespace tensorloupe {
namespace {

using namespace json;

// JSON cannot hold bytes that are not UTF-8, so such a string comes as {"hex": "00ff"}.
Json string_value(const Text& text) {
  if (is_utf8(text.bytes)) return text.bytes;
  std::string digits;
  for (const unsigned char byte : text.bytes) digits += fmt::format("{:02x}", byte);
  return Json::object({{"hex", digits}});
}

// As text: a tree of millions of values would be written in one step that nothing can interrupt.
void append_nested(const EdgeItems& items, std::size_t depth, std::size_t& next, std::string& line) {
  poll_cancellation();
  if (depth == items.axes.size()) {
    const std::size_t at = next++;
    const bool is_missing = !items.is_missing.empty() && items.is_missing[at];
    line += text(is_missing                 ? Json()
                 : items.dtype->is_string() ? string_value(items.texts[at])
                                            : number(items.values[at]));
    return;
  }
  const auto [length, has_gap] = items.axes[depth];
  line += '[';
  for (std::int64_t i = 0; i < length; ++i) {
    if (i != 0) line += ',';
    if (has_gap && i == length / 2) line += R"("...",)";
    append_nested(items, depth + 1, next, line);
  }
  line += ']';
}

// As text, one slice at a time: a tree of them all would take several times the memory.
std::string slices_text(const TensorView& view, const Statistics::AlongAxis& along) {
  Shape shape = view.shape();
  shape[along.axis] = 1;
  std::string list = "[";
  for (std::int64_t number = 0; number < std::ssize(along.slices); ++number) {
    poll_cancellation();
    Json object;
    add_tally(object, along.slices[number], view.dtype(), [&](std::int64_t index) {
      Shape place = unravel(index, shape);
      place[along.axis] = number;
      return place;
    });
    list += (number == 0 ? "" : ",") + text(object);
  }
  return list + "]";
}

}  // namespace

std::string values_json(const ResolvedTensor& resolved, const EdgeItems& items) {
  Json object = describe(resolved);
  std::size_t next = 0;
  object["complete"] = std::ssize(items.values) == resolved.view.element_count() &&
                       std::ranges::none_of(items.texts, &Text::is_cut) && !resolved.gap;
  std::string line = text(object);
  line.back() = ',';
  line += R"("values":)";
  append_nested(items, 0, next, line);
  return line + "}\n";
}

std::string statistics_json(const ResolvedTensor& resolved, const Statistics& statistics) {
  const TensorView& view = resolved.view;
  Json object = describe(resolved);
  add_tally(object, statistics.tally, view);
  object["warnings"] = warnings_of(view, statistics.symptoms, kWarningPrecision);
  object["mode"] = or_null(statistics.mode, [](const Mode& mode) { return number(mode.value); });
  object["mode_count"] = or_null(statistics.mode, [](const Mode& mode) { return mode.count; });
  object["first"] = numbers(statistics.first);
  object["last"] = numbers(statistics.last);
  object["hash"] = or_null(statistics.hash, [](std::uint64_t hash) { return fmt::format("{:016x}", hash); });
  object["histogram"] = or_null(statistics.histogram, [](const Histogram& histogram) {
    return Json::object({{"edges", histogram.edges}, {"counts", histogram.counts}});
  });
  if (!statistics.along) return text(object) + "\n";
  object["axis"] = statistics.along->axis;
  std::string line = text(object);
  line.insert(line.size() - 1, R"(,"slices":)" + slices_text(view, *statistics.along));
  return line + "\n";
}

}  // namespace tensorloupe
