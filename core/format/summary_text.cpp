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

}  // namespace

std::string summary_text(const TensorView& view, const EdgeItems& items, const std::optional<Tally>& tally,
                         int precision) {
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
  return text + " " + brief_list(items, precision);
}

std::string summary_text(const Error& error) {
  if (error.kind() == ErrorKind::Empty) return error.known();
  return printable(fmt::format("{}{}<{}>", error.known(), error.known().empty() ? "" : " ", marker(error)));
}

}  // namespace tensorloupe
