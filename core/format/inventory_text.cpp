#include "core/format/inventory_text.h"

#include <fmt/core.h>

#include "core/base/text.h"
#include "core/format/statistics_text.h"
#include "core/format/summary_text.h"
#include "core/scan/statistics/passes.h"

namespace tensorloupe {

Listed::Measured measure_health(ResolvedTensor resolved, Job& job) {
  Listed::Measured measured{std::move(resolved)};
  const TensorView& view = measured.resolved.view;
  if (view.dtype().is_string()) return measured;
  try {
    const TensorView source = fetched_if_small(view, job);
    measured.tally = tally_of(source, job);
    measured.symptoms = symptoms_of(source, measured.tally, job);
  } catch (const Error& error) {
    throw error.knowing(signature(view));
  }
  return measured;
}

Listed::Measured measure_range(ResolvedTensor resolved, Job& job) {
  const TensorView view = resolved.view;
  std::optional<std::pair<double, double>> range;
  if (view.element_count() > kMaxSmallElements && view.dtype().kind == NumberKind::Real &&
      !may_end_in_zeros(view))
    range = range_if_finite(view, job);
  if (!range || range->first == range->second) return measure_health(std::move(resolved), job);
  const Tally tally{.count = view.element_count(),
                    .min = Element{range->first},
                    .max = Element{range->second},
                    .real = {view.element_count()}};
  const Symptoms symptoms = symptoms_of(view, tally, job);
  if (symptoms.has_poison()) return measure_health(std::move(resolved), job);
  return {std::move(resolved), tally, symptoms};
}

TableRow inventory_headings() {
  return {"  tensor", "dtype[shape]", "NaN", "Inf", "min", "max", "mean", "std"};
}

TableRow inventory_row(const Listed& listed, int precision) {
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

bool Listed::is_bad() const {
  const auto* measured = std::get_if<Measured>(&state);
  return measured != nullptr &&
         (measured->tally.finite() != measured->tally.count || measured->symptoms.has_poison());
}

std::string inventory_text(const Inventory& inventory, bool by_frame, int precision) {
  std::vector<TableRow> rows{inventory_headings()};
  std::string last_title;
  for (const Listed& listed : inventory.tensors) {
    const std::string title =
        fmt::format("{}#{} {}", listed.thread ? fmt::format("thread {}, ", *listed.thread) : "", listed.frame,
                    printable(listed.function));
    if (by_frame && std::exchange(last_title, title) != title) rows.push_back({title});
    rows.push_back(inventory_row(listed, precision));
  }
  std::string text = inventory.tensors.empty() ? "" : aligned(rows, 2);
  for (const std::string& remark : inventory.remarks) text += "  " + printable(remark) + "\n";
  return text;
}

json::Json listed_json(const Listed& listed) {
  json::Json object{{"name", listed.name},
                    {"frame", listed.frame},
                    {"function", listed.function},
                    {"bad", listed.is_bad()}};
  if (listed.thread) object["thread"] = *listed.thread;
  if (const auto* measured = std::get_if<Listed::Measured>(&listed.state)) {
    const TensorView& view = measured->resolved.view;
    object.update(json::describe(measured->resolved));
    if (!view.dtype().is_string()) json::add_tally(object, measured->tally, view);
    object["warnings"] = warnings_of(view, measured->symptoms, json::kWarningPrecision);
  } else {
    object["error"] = std::get<Error>(listed.state).what();
  }
  return object;
}

json::Json inventory_json(const Inventory& inventory) {
  using namespace json;
  Json tensors = Json::array();
  for (const Listed& listed : inventory.tensors) tensors.push_back(listed_json(listed));
  return {{"tensors", tensors},
          {"remarks", inventory.remarks},
          {"not_searched", inventory.unchecked.count()},
          {"unchecked", unchecked_json(inventory.unchecked)}};
}

}  // namespace tensorloupe
