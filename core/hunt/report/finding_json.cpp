#include "core/format/json.h"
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

Json frames_json(const std::vector<SourceFrame>& frames) {
  Json list = Json::array();
  for (const SourceFrame& frame : frames) {
    list.push_back({{"file", text_or_null(frame.file)},
                    {"line", json::or_null(frame.line, std::identity())},
                    {"function", text_or_null(frame.function)},
                    {"is_users", frame.is_users}});
    if (!frame.module.empty()) list.back()["module"] = frame.module;
  }
  return list;
}

}  // namespace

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
  if (finding.rank) object["rank"] = *finding.rank;
  object["collective"] = text_or_null(wording.collective);
  object["collectives_before"] = finding.collectives_before;
  return object;
}

}  // namespace tensorloupe::hunt
