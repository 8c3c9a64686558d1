#include "core/hunt/report/finding.h"

#include <algorithm>
#include <ranges>

#include "core/format/json.h"
#include "core/format/json_parts.h"
#include "core/hunt/judge/meaning.h"

namespace tensorloupe::hunt {
namespace {

using json::Json;

std::vector<Finding::Measured> measure_all(const std::vector<OpenedTensor>& tensors, Job& job) {
  std::vector<Finding::Measured> all;
  for (const OpenedTensor& opened : tensors) {
    Finding::Measured& measured = all.emplace_back(Finding::Measured{opened});
    if (!opened.tensor) continue;
    measured.name = opened.tensor->annotations.name.value_or("");
    try {
      require_numbers(opened.tensor->view);
      measured.statistics = statistics_of(opened.tensor->view, {}, job);
    } catch (const Error& error) {
      measured.opened = {opened.source, std::nullopt, error};
    }
  }
  return all;
}

// An index of the operation's tensor must not be taken for one of the variable's.
std::string name_in(const python::Holder& holder, const OpenedTensor& opened) {
  if (holder.path.empty() || !opened.tensor) return holder.path;
  const Axes& axes = opened.tensor->view.axes();
  const bool is_copy = opened.source.overwritten.has_value();
  if (is_copy ? shape_of(axes) == shape_of(holder.axes) : axes == holder.axes) return holder.path;
  const bool is_transposed = std::ranges::equal(axes, std::views::reverse(holder.axes));
  return is_transposed && !is_copy ? holder.path + ".T" : "a view of " + holder.path;
}

void add_python_names(Finding& finding, const Scope& scope, std::int64_t thread) {
  std::vector<Finding::Measured*> unnamed;
  std::vector<Range> ranges;
  for (Finding::Measured& input : finding.inputs) {
    if (!input.name.empty() || !input.is_relevant) continue;
    unnamed.push_back(&input);
    ranges.push_back(input.opened.stored_range().value_or(Range{}));
  }
  const std::vector<python::Holder> holders = python_holders(scope, thread, ranges);
  for (std::size_t i = 0; i < holders.size(); ++i) unnamed[i]->name = name_in(holders[i], unnamed[i]->opened);
}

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

Finding measure_finding(OpenOperation& operation, Verdict verdict, std::int64_t thread, Job& job) {
  Finding finding{.verdict = std::move(verdict),
                  .op = operation.operation().op,
                  .name = operation.operation().name,
                  .outputs = measure_all(operation.outputs(), job),
                  .inputs = measure_all(operation.inputs(), job),
                  .python = python_frames(operation.scope(), thread)};
  if (!operation.operation().note.empty()) finding.verdict.notes.push_back(operation.operation().note);
  const std::optional<std::size_t> position = finding.verdict.output;
  const std::optional<std::int64_t> element = finding.verdict.element;
  const std::optional<ResolvedTensor> bad =
      position ? finding.outputs[*position].opened.tensor : std::nullopt;
  if (position && bad) {
    const std::optional<std::int64_t> member = finding.outputs[*position].opened.source.member;
    const Role role = role_of(operation.meaning());
    for (auto* tensors : {&finding.outputs, &finding.inputs}) {
      for (Finding::Measured& one : *tensors) {
        one.is_relevant = !member || one.opened.source.member.value_or(*member) == member;
        const bool has_place =
            &one == &finding.outputs[*position] || role == Role::ElementWise || role == Role::Copies;
        if (!element || !has_place || !one.is_relevant || !one.opened.tensor) continue;
        if (const auto view = broadcast_to(one.opened.tensor->view, bad->view.shape()))
          one.element = read_element(*view, *element);
      }
    }
  }
  add_python_names(finding, operation.scope(), thread);
  return finding;
}

Json finding_json(const Finding& finding) {
  constexpr auto kCauses = std::to_array({"computed", "input", "differs"});
  const Verdict& verdict = finding.verdict;
  Json object{{"found", true},
              {"cause", kCauses.at(static_cast<std::size_t>(verdict.cause))},
              {"op", finding.op},
              {"name", text_or_null(finding.name)},
              {"index", json::or_null(finding.index, std::identity())},
              {"explanation", text_or_null(verdict.explanation)},
              {"bad_output", json::or_null(verdict.output, std::identity())},
              {"bad_element", nullptr},
              {"bad_input", json::or_null(verdict.input, std::identity())},
              {"notes", verdict.notes},
              {"outputs", tensors_json(finding.outputs)},
              {"inputs", tensors_json(finding.inputs)},
              {"python", frames_json(finding.python)},
              {"native", frames_json(finding.native)}};
  if (verdict.output && verdict.element) {
    if (const auto& tensor = finding.outputs[*verdict.output].opened.tensor)
      object["bad_element"] = unravel(*verdict.element, tensor->view.shape());
  }
  if (finding.rank) object["rank"] = *finding.rank;
  object["collective"] = text_or_null(verdict.collective);
  object["collectives_before"] = finding.collectives_before;
  return object;
}

}  // namespace tensorloupe::hunt
