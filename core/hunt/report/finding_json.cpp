#include "core/format/json.h"
#include "core/hunt/report/advice.h"
#include "core/hunt/report/growth_report.h"
#include "core/hunt/report/verify_report.h"
#include "core/hunt/report/wording.h"

namespace tensorloupe::hunt {
namespace {

using json::Json;

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json tensors_json(const std::vector<Finding::Measured>& tensors) {
  Json list = Json::array();
  for (const auto& [opened, name, statistics, element, is_relevant] : tensors) {
    Json object = opened.tensor ? Json::parse(statistics_json(*opened.tensor, statistics)) : Json::object();
    if (opened.error) object["error"] = opened.error->what();
    object["name"] = text_or_null(name);
    object["argument"] = text_or_null(opened.source.label);
    object["element"] = json::or_null(element, json::number);
    list.push_back(std::move(object));
  }
  return list;
}

Json trail_json(const Trail& trail) {
  Json links = Json::array();
  for (const auto& [op, name, module] : trail.links)
    links.push_back(
        {{"op", op}, {"name", text_or_null(name)}, {"module", json::or_null(module, std::identity())}});
  return links;
}

}  // namespace

Json frames_json(const std::vector<SourceFrame>& frames) {
  Json list = Json::array();
  for (const SourceFrame& frame : frames) {
    list.push_back({{"file", text_or_null(frame.file)},
                    {"line", json::or_null(frame.line, std::identity())},
                    {"function", text_or_null(frame.function)},
                    {"is_users", frame.is_users}});
    if (!frame.module.empty()) list.back()["module"] = frame.module;
    if (frame.cell) list.back()["cell"] = *frame.cell;
    if (const std::string source = &frame == users_frame(frames) ? source_line(frame) : ""; !source.empty())
      list.back()["source"] = source;
  }
  return list;
}

std::vector<SourceFrame> frames_in(const Json& list) {
  return mapped(list, [](const Json& frame) {
    const auto has = [&](const char* key) { return !frame.value(key, Json()).is_null(); };
    const auto text = [&](const char* key) { return has(key) ? frame.at(key).get<std::string>() : ""; };
    const auto number = [&](const char* key) {
      return has(key) ? std::optional(frame.at(key).get<std::int64_t>()) : std::nullopt;
    };
    return SourceFrame{text("function"),     text("file"),   number("line"), text("module"),
                       frame.at("is_users"), number("cell"), text("source")};
  });
}

Json finding_json(const Finding& finding, const Request& request) {
  const Verdict& verdict = finding.verdict;
  const Wording wording = wording_of(finding, request);
  Json object{{"found", true},
              {"cause", wording.cause},
              {"op", finding.op},
              {"name", text_or_null(finding.name)},
              {"index", json::or_null(finding.index, std::identity())},
              {"explanation", text_or_null(wording.explanation)},
              {"bad_output", json::or_null(verdict.output, std::identity())},
              {"bad_element", nullptr},
              {"bad_input", json::or_null(verdict.input, std::identity())},
              {"notes", wording.notes},
              {"outputs", tensors_json(finding.outputs)},
              {"inputs", tensors_json(finding.inputs)},
              {"python", frames_json(finding.python)},
              {"native", frames_json(finding.native)}};
  if (verdict.output && verdict.element) {
    if (const auto& tensor = finding.outputs[*verdict.output].opened.tensor)
      object["bad_element"] = unravel(*verdict.element, tensor->view.shape());
  }
  const auto plain = [](const auto& value) { return json::or_null(value, std::identity()); };
  const ModelLocation& location = finding.location;
  object.update({{"module", plain(location.module)},
                 {"step", plain(finding.step)},
                 {"forward", location.is_backward ? frames_json(location.forward) : Json()},
                 {"layer", plain(location.layer)},
                 {"position", plain(finding.token_position)},
                 {"sample", json::or_null(finding.sample, [](const Sample& sample) { return sample.index; })},
                 {"test", text_or_null(finding.test_case)},
                 {"where", text_or_null(location_text(finding))},
                 {"trail", json::or_null(finding.trail, trail_json)},
                 {"outcome", text_or_null(outcome_text(finding))},
                 {"remedy", text_or_null(wording.remedy)}});
  object.update(growth_json(finding.growth));
  if (const auto* const wrong = std::get_if<verify::Mismatch>(&verdict.cause);
      wrong != nullptr && finding.reference) {
    object.update({{"backend", wrong->kernel.backend},
                   {"reference", tensors_json({*finding.reference}).front()},
                   {"mismatch", mismatch_json(*wrong)}});
  }
  if (request.save_case) object["case"] = text_or_null(finding.case_folder);
  if (finding.rank) object["rank"] = *finding.rank;
  object["collective"] = text_or_null(wording.collective);
  object["collectives_before"] = finding.collectives_before;
  return object;
}

}  // namespace tensorloupe::hunt
