// The adapter for ggml_cgraph, whose layout is in node.h.
#include <fmt/core.h>

#include <set>

#include "core/base/cancellation.h"
#include "core/base/text.h"
#include "core/libraries/ggml/progress.h"

namespace tensorloupe::ggml {
namespace {

// The nodes, and then their other sources. A part of a graph does not list those.
std::vector<Value> with_leaves(const Graph& graph) {
  std::vector<Value> all;
  std::set<Address> seen{Address{}};
  for (std::int64_t i = 0; i < graph.count(); ++i) seen.insert(all.emplace_back(graph.node(i)).address());
  for (std::int64_t i = 0; i < graph.count(); ++i) {
    poll_cancellation();
    for (const Address source : Node(all[i]).source_addresses()) {
      if (seen.insert(source).second) all.emplace_back(TypePtr(all[i].type()), Scope(all[i].scope()), source);
    }
  }
  return all;
}

}  // namespace

Reading read_graph(const Value& object) {
  const auto graph = std::make_shared<Graph>(object);
  const auto all = std::make_shared<std::vector<Value>>();
  return List{.description = fmt::format("a graph of {} nodes", graph->count()),
              .length = graph->count(),
              .item =
                  [=](std::int64_t index) {
                    if (index >= graph->count()) return all->at(index);
                    if (graph->has_not_begun(index)) {
                      const Node later(graph->node(index));
                      throw Error(ErrorKind::Unsupported,
                                  printable(fmt::format("not computed yet: '{}' = {}({})", later.name(),
                                                        later.op(), join(later.sources(), ", "))),
                                  "stop after it has run, or name the node itself to see its old bytes");
                    }
                    return graph->node(index);
                  },
              .gets_summary = true,
              .note =
                  [=](std::int64_t index) {
                    const bool is_leaf = index >= graph->count();
                    return graph
                        ->doubt(Node(is_leaf ? all->at(index) : graph->node(index)), is_leaf ? -1 : index)
                        .note;
                  },
              .remark = graph->is_progress_known() ? "" : kNoRecordOfRuns,
              .names =
                  [=] {
                    *all = with_leaves(*graph);
                    std::vector<std::string> names(all->size());
                    std::ranges::transform(*all, names.begin(),
                                           [](const Value& tensor) { return Node(tensor).name(); });
                    return names;
                  }};
}

}  // namespace tensorloupe::ggml
