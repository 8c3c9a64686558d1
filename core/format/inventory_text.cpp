#include "core/format/inventory_text.h"

#include <fmt/core.h>

#include "core/base/text.h"
#include "core/format/json_parts.h"
#include "core/format/summary_text.h"
#include "core/format/symptoms_text.h"
#include "core/format/table.h"

namespace tensorloupe {
namespace {

TableRow row_for(const Listed& listed, int precision) {
  const auto* measured = std::get_if<Listed::Measured>(&listed.state);
  TableRow row{(measured == nullptr ? "? " : listed.is_bad() ? "! " : "  ") + printable(listed.name)};
  if (measured == nullptr) {
    row.push_back(summary_text(std::get<Error>(listed.state)));
    return row;
  }
  const auto& [resolved, tally, symptoms] = *measured;
  row.push_back(signature(resolved.view));
  if (resolved.view.dtype().is_string()) return row;
  row.insert(row.end(), {std::to_string(tally.nan), std::to_string(tally.posinf + tally.neginf)});
  const TableRow measures = measure_cells(resolved.view.dtype(), tally, precision);
  row.insert(row.end(), measures.begin(), measures.end());

  std::vector<std::string> remarks = warnings_of(resolved.view, symptoms, precision);
  if (const std::string identity = identity_text(resolved.annotations); !identity.empty())
    remarks.insert(remarks.begin(), identity);
  if (!resolved.note.empty()) remarks.push_back(resolved.note);
  if (!remarks.empty()) row.push_back(printable(join(remarks, "; ")));
  return row;
}

}  // namespace

bool Listed::is_bad() const {
  const auto* measured = std::get_if<Measured>(&state);
  return measured != nullptr &&
         (measured->tally.finite() != measured->tally.count || measured->symptoms.poison);
}

std::string inventory_text(const Inventory& inventory, bool by_frame, int precision) {
  std::vector<TableRow> rows{{"  tensor", "dtype[shape]", "NaN", "Inf", "min", "max", "mean", "std"}};
  std::optional<std::int64_t> frame;
  for (const Listed& listed : inventory.tensors) {
    if (by_frame && std::exchange(frame, listed.frame) != listed.frame)
      rows.push_back({fmt::format("#{} {}", listed.frame, printable(listed.function))});
    rows.push_back(row_for(listed, precision));
  }
  std::string text = inventory.tensors.empty() ? "" : aligned(rows, 2);
  for (const std::string& remark : inventory.remarks) text += "  " + printable(remark) + "\n";
  return text;
}

std::string inventory_json(const Inventory& inventory) {
  using namespace json;
  Json tensors = Json::array();
  for (const Listed& listed : inventory.tensors) {
    Json object{{"name", listed.name},
                {"frame", listed.frame},
                {"function", listed.function},
                {"bad", listed.is_bad()}};
    if (const auto* measured = std::get_if<Listed::Measured>(&listed.state)) {
      const TensorView& view = measured->resolved.view;
      object.update(describe(measured->resolved));
      if (!view.dtype().is_string()) add_tally(object, measured->tally, view);
      object["warnings"] = warnings_of(view, measured->symptoms, kWarningPrecision);
    } else {
      object["error"] = std::get<Error>(listed.state).what();
    }
    tensors.push_back(std::move(object));
  }
  return text({{"tensors", tensors},
               {"remarks", inventory.remarks},
               {"not_searched", inventory.unsearched_count}}) +
         "\n";
}

}  // namespace tensorloupe
