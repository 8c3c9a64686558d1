#include "core/format/summary_text.h"

#include <fmt/core.h>

#include "core/base/text.h"
#include "core/format/number.h"
#include "core/format/resolved_tensor.h"
#include "core/format/table.h"

namespace tensorloupe {
namespace {

std::string_view marker(const Error& error) {
  switch (error.kind()) {
    case ErrorKind::NoProcess:
      return "no stopped process";
    case ErrorKind::OptimizedOut:
      return "optimized out";
    case ErrorKind::Null:
      return "null";
    case ErrorKind::Unreadable:
      return "unreadable: uninitialized or freed";
    case ErrorKind::NotInCore:
      return "not in the core file";
    case ErrorKind::Undefined:
      return "undefined";
    case ErrorKind::Freed:
      return "storage freed";
    case ErrorKind::Uninitialized:
      return "uninitialized";
    default:
      return error.what();
  }
}

// "[1, 2, ..., 9]", "[[1, 2], [3, 4]]" or "(x=1, y=2)".
std::string values_text(const EdgeItems& items, const std::vector<std::string>& names, int precision) {
  std::vector<std::string> words =
      words_of(items, [&](const Scalar& value) { return brief(value, precision); });
  if (items.axes.front().has_gap) {
    words.insert(words.begin() + (std::ssize(words) / 2), "...");
  } else if (items.axes.size() == 2) {
    const std::int64_t width = items.axes.back().length;
    for (auto row = words.begin(); row != words.end(); row += width) {
      row->insert(0, "[");
      row[width - 1] += "]";
    }
  } else if (!names.empty() && names.size() == words.size()) {
    for (std::size_t i = 0; i < names.size(); ++i) words[i].insert(0, printable(names[i]) + "=");
    return "(" + join(words, ", ") + ")";
  }
  return "[" + join(words, ", ") + "]";
}

}  // namespace

std::string summary_text(const TensorView& view, const EdgeItems& items, const std::optional<Tally>& tally,
                         const std::vector<std::string>& names, int precision) {
  std::string text = signature(view);
  if (tally) {
    if (tally->nan != 0) text += fmt::format(" NaN={}", tally->nan);
    if (tally->posinf != 0) text += fmt::format(" +Inf={}", tally->posinf);
    if (tally->neginf != 0) text += fmt::format(" -Inf={}", tally->neginf);
    if (items.axes.front().has_gap && tally->min && tally->max) {
      const TableRow cells = measure_cells(view.dtype(), *tally, precision);
      text += fmt::format(" min={} max={} mean={} std={}", cells[0], cells[1], cells[2], cells[3]);
      precision = precision_to_tell_apart(tally->min->value, tally->max->value, precision);
    }
  }
  return text + " " + values_text(items, view.rank() == 1 ? names : std::vector<std::string>(), precision);
}

std::string summary_text(const Error& error) {
  if (error.kind() == ErrorKind::Empty) return error.known();
  return printable(fmt::format("{}{}<{}>", error.known(), error.known().empty() ? "" : " ", marker(error)));
}

}  // namespace tensorloupe
