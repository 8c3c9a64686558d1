#include "core/hunt/judge/finding.h"

#include "core/adapters/open_tensor.h"
#include "core/operations/meaning.h"
#include "core/scan/engine/edge_items.h"
#include "core/scan/statistics/passes.h"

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

std::optional<Sample> bad_sample(const Finding& finding, const CallSite& site) {
  if (!finding.verdict.input || finding.location.is_backward) return std::nullopt;
  const Finding::Measured& input = finding.inputs[*finding.verdict.input];
  const Tally& tally = input.statistics.tally;
  const auto first = tally.first_nan      ? tally.first_nan
                     : tally.first_posinf ? tally.first_posinf
                                          : tally.first_neginf;
  if (!input.opened.tensor || !first || is_parameter(input.opened, site.scope)) return std::nullopt;
  return site.sample_at(input.opened.tensor->view, *first);
}

}  // namespace

std::vector<std::pair<std::string, const OpenedTensor*>> named_tensors(const Finding& finding) {
  std::vector<std::pair<std::string, const OpenedTensor*>> named;
  for (const auto& [prefix, tensors] : {std::pair{"out", &finding.outputs}, {"in", &finding.inputs}}) {
    for (std::size_t i = 0; i < tensors->size() && finding.delay == Finding::Delay::None; ++i)
      named.emplace_back(tensor_name(prefix, i), &(*tensors)[i].opened);
  }
  if (finding.reference) named.emplace_back("reference", &finding.reference->opened);
  return named;
}

Finding measure_finding(OpenOperation& operation, Verdict verdict, bool is_whole, Job& job) {
  const CallSite& site = operation.site();
  // Nothing else says which node it is, or without Python, where it is.
  const bool has_callers = is_whole || operation.location().is_backward || operation.python().empty();
  Finding finding{.verdict = std::move(verdict),
                  .op = operation.operation().op,
                  .name = has_callers ? operation.node_name() : operation.operation().name,
                  .note = operation.operation().note,
                  .outputs = measure_all(operation.outputs(), job),
                  .inputs = measure_all(operation.inputs(), job),
                  .python = operation.python(),
                  .location = operation.location(),
                  .test_case = site.test_case(),
                  .rank = site.rank()};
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
  if (const auto& position_of = operation.operation().token_position; position_of && bad && element)
    finding.token_position = position_of(bad->view.shape(), unravel(*element, bad->view.shape()));
  if (const auto* const wrong = std::get_if<verify::Mismatch>(&finding.verdict.cause)) {
    Tensor right{.view = wrong->reference, .note = "computed by " + wrong->method};
    const OpenedTensor opened{{.open = [right](const Scope&) { return right; }},
                              open_tensor("@reference", operation.operation().type_name, right)};
    finding.reference = measure_all({opened}, job).front();
  }
  if (has_callers) finding.native = native_frames(operation.callers());
  if (!is_whole) return finding;
  add_variable_names(finding.inputs, site);
  finding.sample = bad_sample(finding, site);
  finding.growth = growth_in(site.history());
  return finding;
}

Case copy_case(const Finding& finding, const OpenOperation& operation, Job& job) {
  Case copies{.recipe = operation.operation().recipe};
  const auto add = [&](const std::string& name, const auto& open) {
    try {
      copies.tensors.emplace_back(name, local_copy(open(), job));
    } catch (const Error& error) {
      copies.notes.push_back("the case lacks " + name + ": " + error.what());
    }
  };
  for (const auto& [name, opened] : named_tensors(finding)) {
    add(name, [one = opened] {
      return one->tensor ? one->tensor->view : throw one->error.value_or(Error(ErrorKind::Undefined, "", ""));
    });
  }
  if (const auto* const wrong = std::get_if<verify::Mismatch>(&finding.verdict.cause))
    copies.tensors.emplace_back("bound", wrong->bounds);
  if (!copies.recipe) return copies;
  for (const OperationTensor& other : std::exchange(copies.recipe->others, {}))
    add(other.label, [&] { return other.open(operation.site().scope).view.opened(); });
  return copies;
}

}  // namespace tensorloupe::hunt
