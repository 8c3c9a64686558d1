#include "core/api/print.h"

#include <fmt/core.h>
#include "core/operand/operand_parts.h"
#include "core/operand/resolve.h"

namespace tensorloupe {
namespace {

void note_gap(const EdgeItems& items, ResolvedTensor& resolved) {
  if (!resolved.gap) resolved.gap = items.fault;
  if (!resolved.gap) return;
  const std::int64_t missing = std::ranges::count(items.is_missing, true);
  if (missing == std::ssize(items.values)) throw resolved.gap->knowing(signature(resolved.view));
  resolved.note += fmt::format("{}it is incomplete{}: {}", resolved.note.empty() ? "" : "; ",
                               missing == 0 ? ""
                                            : fmt::format(", and {} of the items shown {} unreadable",
                                                          missing, missing == 1 ? "is" : "are"),
                               resolved.gap->what());
}

}  // namespace

PrintResult print(const PrintRequest& request, const Context& context) {
  ResolvedTensor tensor = resolve_partly(request.operand, context);
  const bool summarize = !request.full && tensor.view.element_count() > request.threshold;
  EdgeItems items = read_readable_items(tensor.view, summarize ? std::optional(request.edge) : std::nullopt,
                                        request.full ? kMaxTextBytes : kShortTextBytes);
  note_gap(items, tensor);
  return {std::move(tensor), std::move(items)};
}

MatchResult find_matches(const MatchRequest& request, const Context& context) {
  constexpr std::int64_t kMostListed = 1 << 20;
  ResolvedTensor tensor = resolve(request.operand, context);
  const ElementTest test = parse_element_test(request.test);
  Job job = context.job();
  Matches matches{request.test, count_matches(tensor.view, test, job)};
  const std::int64_t listed = std::min(matches.count, request.most_listed);
  if (listed > kMostListed) {
    throw Error(ErrorKind::Limit,
                fmt::format("that would list {} elements, over the limit of {}", listed, kMostListed),
                "slice the tensor");
  }
  if (listed != 0) matches.first = first_matches(tensor.view, test, listed, job);
  return {std::move(tensor), std::move(matches)};
}

RankResult rank_values(const RankRequest& request, const Context& context) {
  const ResolvedTensor tensor = resolve(request.operand, context);
  Job job = context.job();
  return {tensor, ranking_of(tensor.view, request.wanted, job)};
}

}  // namespace tensorloupe
