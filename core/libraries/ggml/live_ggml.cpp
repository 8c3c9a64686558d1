#include "core/libraries/ggml/live_ggml.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "core/scan/statistics/passes.h"

namespace tensorloupe::ggml {

bool is_copy_between_backends(const LiveNode* source) {
  if (source == nullptr || source->op != 0) return false;
  const std::string_view name = source->name.data();
  return original_name(name).size() != name.size();
}

// A node's layout is confirmed as its op is first met.
const std::string& OpCache::of(const LiveNode& node, const Scope& scope) {
  if (ops_.empty())
    families_ = {names_.code_of("UNARY", *scope.memory), names_.code_of("GLU", *scope.memory)};
  const bool is_family = std::ranges::count(families_, node.op) != 0;
  std::string& op = ops_[(std::int64_t{is_family ? node.parameters[0] : 0} << 32) + node.op];
  if (op.empty()) op = names_.of(node_at(scope, node.address()));
  return op;
}

// The original is the latest earlier node of that name. A mask is left out, so that a healthy run has the
// same operations however it is split.
void LiveGgml::follow_copies(std::span<LiveNode* const> nodes, Tracer& tracer) {
  const std::shared_ptr<const Evaluation> evaluation = evaluations.of(tracer.thread());
  if (!evaluation || nodes.empty()) return;
  const std::span<LiveNode* const> all = live_nodes(evaluation->graph.value);
  const std::span earlier(all.begin(), std::ranges::find(all, nodes.front()));
  std::set<const LiveNode*> seen;
  for (const LiveNode* const node : nodes) {
    for (const LiveNode* const copy : node->sources) {
      if (!is_copy_between_backends(copy) || !seen.insert(copy).second) continue;
      const auto latest_first = earlier | std::views::reverse;
      const auto original = std::ranges::find_if(latest_first, [&](const LiveNode* other) {
        return other->name.data() == original_name(copy->name.data()) && other->lengths == copy->lengths;
      });
      if (original == latest_first.end()) continue;
      attempt([&] {
        Job job(nullptr, 1);
        const Tally tally = tally_of(copies.open(tracer.scope(), copy->address()).view.opened(), job);
        if (tally.nan + tally.posinf != 0)
          tracer.check(copy_operation((*original)->address(), copy->address(), copies.opener()));
      });
    }
  }
}

}  // namespace tensorloupe::ggml
