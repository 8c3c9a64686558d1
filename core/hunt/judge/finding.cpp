#include "core/hunt/judge/finding.h"

#include "core/hunt/judge/meaning.h"

namespace tensorloupe::hunt {
namespace {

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

void add_variable_names(std::vector<Finding::Measured>& inputs, const CallSite& site) {
  std::vector<std::string*> names;
  std::vector<const OpenedTensor*> tensors;
  for (Finding::Measured& input : inputs) {
    if (!input.name.empty() || !input.is_relevant) continue;
    names.push_back(&input.name);
    tensors.push_back(&input.opened);
  }
  const std::vector<std::string> found = site.variable_names(tensors);
  for (std::size_t i = 0; i < found.size(); ++i) *names[i] = found[i];
}

}  // namespace

std::vector<std::pair<std::string, const OpenedTensor*>> named_tensors(const Finding& finding) {
  std::vector<std::pair<std::string, const OpenedTensor*>> named;
  for (const auto& [prefix, tensors] : {std::pair{"out", &finding.outputs}, {"in", &finding.inputs}}) {
    for (std::size_t i = 0; i < tensors->size() && finding.delay == Finding::Delay::None; ++i)
      named.emplace_back(tensor_name(prefix, i), &(*tensors)[i].opened);
  }
  return named;
}

Finding measure_finding(OpenOperation& operation, Verdict verdict, Job& job) {
  Finding finding{.verdict = std::move(verdict),
                  .op = operation.operation().op,
                  .name = operation.node_name(),
                  .note = operation.operation().note,
                  .outputs = measure_all(operation.outputs(), job),
                  .inputs = measure_all(operation.inputs(), job),
                  .python = operation.site().python_frames(),
                  .native = native_frames(operation.callers()),
                  .rank = operation.site().rank()};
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
  add_variable_names(finding.inputs, operation.site());
  return finding;
}

}  // namespace tensorloupe::hunt
