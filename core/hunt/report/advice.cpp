#include "core/hunt/report/advice.h"

#include <fmt/core.h>

#include "core/base/text.h"
#include "core/hunt/report/wording.h"

namespace tensorloupe::hunt {

std::string outcome_text(const Finding& finding) {
  if (!finding.trail) return "";
  switch (finding.trail->end) {
    case Trail::End::Loss:
      return "reached the loss";
    case Trail::End::Parameter:
      return "reached a parameter";
    case Trail::End::Optimiser:
      return "reached the optimiser, which has applied it";
    case Trail::End::Program:
      return "reached the program, through " + finding.trail->reader;
    case Trail::End::Caller:
      return "was still there at the graph's end";
    case Trail::End::Collective:
      return "was not discarded before a collective brought bad values that did harm";
    case Trail::End::Integer:
      return "was turned into an integer, which means nothing";
    case Trail::End::Swallowed:
      return "vanished in " + finding.trail->reader + ", whose result is finite, but means nothing";
    case Trail::End::Unused:
      return "was left to the program: no operation had discarded it when its memory was written again";
    case Trail::End::Compared:
      return "was compared, and then no operation has discarded it";
    case Trail::End::Spread:
      return "keeps spreading";
    case Trail::End::AlwaysSkipped:
      return "makes GradScaler skip its steps, and a smaller scale does not help";
    case Trail::End::NeverCleared:
      break;
  }
  return "was left to the program: no operation had discarded it when that ended";
}

std::vector<std::string> trail_lines(const Trail& trail) {
  std::vector<std::string> lines;
  std::optional<std::string> module;
  for (std::size_t i = 0; i < trail.links.size(); ++i) {
    const Trail::Link& link = trail.links[i];
    const bool follows_gap = trail.left_out != 0 && i == trail.left_out_at;
    if (follows_gap) lines.push_back(counted(trail.left_out, "more operation"));
    const std::string op = operation_text({link.op, link.name});
    if (std::exchange(module, link.module) == link.module && !lines.empty() && !follows_gap) {
      lines.back() += ", " + op;
    } else {
      lines.push_back(module ? fmt::format("in {}: {}", module_text(*module), op) : op);
    }
  }
  return lines;
}

std::vector<std::string> dropped_branch_lines(const Finding& finding) {
  const std::string trap =
      "the branch that is dropped still gets a gradient, of 0, and 0 times its derivative is NaN there";
  if (finding.trail && finding.trail->discarded_by)
    return {operation_text(*finding.trail->discarded_by) +
                " discards it in the forward pass, but not in the backward pass:",
            trap};
  const auto* const computed = std::get_if<Verdict::Computed>(&finding.verdict.cause);
  const Evidence* const evidence = computed != nullptr && computed->evidence ? &*computed->evidence : nullptr;
  if (!finding.location.is_backward || evidence == nullptr || !std::isnan(evidence->result) ||
      evidence->operands.size() != 2 || evidence->operands.front() != 0)
    return {};
  return {"its gradient is 0 here, as if where or a mask had discarded this element in the forward pass:",
          trap};
}

}  // namespace tensorloupe::hunt
