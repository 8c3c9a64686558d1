#include "core/viewer/hunt_rows.h"

#include <fmt/core.h>

#include "core/base/text.h"
#include "core/hunt/judge/open_operation.h"
#include "core/trace/comparison.h"
#include "core/viewer/finding_view.h"

namespace tensorloupe::viewer {
namespace {

using Step = hunt::Timeline::Step;

constexpr std::string_view kRecordPrefix = "the record of ";

std::string key_of(const Step& step) {
  return printable(fmt::format("operation {} ({}){}", step.index, step.op,
                               step.output == 0 ? "" : fmt::format(", output {}", step.output)));
}
std::string reference_key_of(const Step& step) { return std::string(kRecordPrefix) + key_of(step); }

}  // namespace

const Closeness* HuntRows::closeness_for(const std::string& key) const {
  return key.starts_with(kRecordPrefix) ? &closeness_ : nullptr;
}

Json HuntRows::group(int precision) const {
  Json rows = Json::array();
  for (const Step& step : timeline_.steps) {
    const bool is_named = has_names_ && step.index == timeline_.named;
    Json row{{"name", printable(trim(fmt::format("{} {} {}", step.index, step.op, step.name)))},
             {"key", is_named ? "@" + hunt::tensor_name("out", step.output) : key_of(step)},
             {"signature", signature(step.dtype, step.shape)},
             {"has_values", is_named || step.values},
             {"is_finding", step.is_finding},
             {"is_at_stop", is_named}};
    add_section(row, step.training_step, step.module);
    Json& health = row["health"] = Json::object();
    if (const auto& measures = step.measures)
      health = Health{measures->nan, measures->inf, measures->range}.json(precision);
    if (const auto& error = step.error) {
      row["reference"] = reference_key_of(step);
      health["difference"] = difference_json(error->is_identical, error->is_close, error->error, precision);
    }
    rows.push_back(std::move(row));
  }
  std::vector<std::string> remarks;
  if (timeline_.dropped != 0)
    remarks.push_back(fmt::format("{} earlier outputs are not kept", timeline_.dropped));
  const std::string title =
      findings_ == 0 ? "tensor-hunt" : "tensor-hunt, with " + counted(findings_, "finding");
  Json group = group_json("hunt", title, std::move(rows), remarks, unchecked_);
  add_finding(group, report_, precision);
  return group;
}

std::optional<ResolvedTensor> HuntRows::open(const std::string& key, Job& job) const {
  if (!key.starts_with("operation ") && !key.starts_with(kRecordPrefix)) return std::nullopt;
  for (const Step& step : timeline_.steps) {
    const bool is_reference = step.error && key == reference_key_of(step);
    if (!is_reference && key != key_of(step)) continue;
    const TraceEvent event = is_reference ? timeline_.reference->at(step.error->record)
                                          : TraceEvent{.label = key, .values = step.values};
    if (!event.values) {
      throw Error(ErrorKind::Freed, "the hunt has kept only the statistics of this output",
                  "to keep the values too, hunt with --to DIR --values");
    }
    return open_values(event, job);
  }
  return std::nullopt;
}

}  // namespace tensorloupe::viewer
