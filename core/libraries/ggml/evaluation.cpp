#include "core/libraries/ggml/evaluation.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "core/adapters/kit/declared.h"
#include "core/base/text.h"

namespace tensorloupe::ggml {
namespace {

Address source_at(Address node, std::int64_t position, const Scope& scope) {
  return scope.memory->read_pointer(node + (kSourcesOffset + (position * kWord)));
}

std::int64_t length_at(Address node, std::int64_t axis, const Scope& scope) {
  return scope.memory->read_signed(node + (kLengthsOffset + (axis * kWord)), kWord);
}

// The scheduler fills its copy of an input only when a backend needs it. The input is among the leaves.
Address original_input(Address node, Address graph, const Scope& scope) {
  constexpr std::int64_t kLeavesOffset = 5 * kWord;
  const auto name_of = [&](Address tensor) {
    return scope.memory->read_text(tensor + kDataOffset + kWord, kNameBytes);
  };
  const std::string name = name_of(node);
  if (original_name(name) == name) return node;
  const Address leaves = scope.memory->read_pointer(graph + kLeavesOffset);
  for (std::int64_t i = 0; i < scope.memory->read_signed(graph + kWord, 4); ++i) {
    const Address leaf = scope.memory->read_pointer(leaves + (i * kWord));
    if (name_of(leaf) == original_name(name)) return leaf;
  }
  return {};
}

// The first `count` of a vector of int32.
Shape integers_in(const Tensor& tensor, std::int64_t count) {
  constexpr std::int64_t kMostTokens = 1 << 20;
  if (count < 0 || count > kMostTokens || count > tensor.view.element_count()) return {};
  std::vector<std::int32_t> numbers(count);
  tensor.view.memory()->read_exactly(tensor.view.address(), std::as_writable_bytes(std::span(numbers)));
  return {numbers.begin(), numbers.end()};
}

// "ffn_gate-1", "Qcur-1 (view)", "blk.1.attn_q.weight"
std::optional<std::int64_t> layer_in(std::string_view name) {
  constexpr std::string_view kBlock = "blk.";
  if (name.starts_with(kBlock))
    return parse_integer(name.substr(kBlock.size(), name.find('.', kBlock.size()) - kBlock.size()));
  name = name.substr(0, name.find(' '));
  const std::size_t dash = name.rfind('-');
  return dash == std::string_view::npos ? std::nullopt : parse_integer(name.substr(dash + 1));
}

// A node with no name of its own is in the layer of what it is made from.
std::optional<std::int64_t> layer_of(Address node, const Scope& scope, int depth = 0) {
  constexpr int kDeepest = 3;
  const Node own = node_at(scope, node);
  const std::string name(original_name(own.name()));
  std::optional<std::int64_t> layer = layer_in(name);
  if (depth == kDeepest || !(name.empty() || name.starts_with("node_") || name.ends_with(')'))) return layer;
  for (const Address source : own.source_addresses()) {
    if (!source.is_null()) layer = std::max(layer, layer_of(source, scope, depth + 1));
  }
  return layer;
}

// Absent unless exactly one axis has a row for each token. The last has the features.
std::optional<std::int64_t> position_at(const Shape& positions, const Shape& shape, const Shape& index) {
  if (positions.size() == 1) return positions.front();
  const auto rows = std::span(shape).first(std::max<std::size_t>(shape.size(), 1) - 1);
  if (std::ranges::count(rows, std::ssize(positions)) != 1) return std::nullopt;
  return positions.at(index[std::ranges::find(rows, std::ssize(positions)) - rows.begin()]);
}

}  // namespace

std::vector<Address> nodes_in(const Scope& scope, Address graph) {
  const NodeList list = nodes_of(Value(declared_type("ggml_cgraph"), scope, graph));
  std::vector<Address> nodes(list.count);
  scope.memory->read_exactly(list.first, std::as_writable_bytes(std::span(nodes)));
  return nodes;
}

void add_location(Operation& operation, Address node, const std::shared_ptr<const Evaluation>& evaluation,
                  const Scope& scope) {
  operation.locate = [node, scope] {
    const std::optional<std::int64_t> layer = layer_of(node, scope);
    return layer ? ModelLocation{fmt::format("blk.{}", *layer), layer} : ModelLocation{};
  };
  if (!evaluation) return;
  operation.step = evaluation->step;
  if (const auto found = evaluation->modules.find(node); found != evaluation->modules.end())
    operation.recorded_module = found->second;
  // The rows of a cache are not the tokens of this graph.
  operation.token_position = [evaluation, is_cache = operation.op == "SET_ROWS"](const Shape& shape,
                                                                                 const Shape& index) {
    const bool has_kept_rows =
        shape.size() == 1 || (shape.size() == 2 && shape.front() == std::ssize(evaluation->kept));
    return is_cache && evaluation->positions.size() != 1
               ? std::nullopt
               : position_at(
                     has_kept_rows && !evaluation->kept.empty() ? evaluation->kept : evaluation->positions,
                     shape, index);
  };
}

void Evaluations::add_sites(const LoadedCode& code, Coverage& coverage) {
  coverage.add(code, "ggml_backend_sched_graph_compute_async", Site::Use::Context, [this](Tracer& tracer) {
    latest_[tracer.thread()] = {read({tracer.argument(1)}, tracer, open_node), true};
    tracer.on_return([this](Tracer& later) { latest_.erase(later.thread()); }, true);
  });
  coverage.add(code, "llama_set_warmup", Site::Use::Context,
               [this](Tracer& tracer) { is_warming_up_ = (tracer.argument(1) & UINT8_MAX) != 0; });
}

std::shared_ptr<const Evaluation> Evaluations::enter_part(Address graph, Tracer& tracer,
                                                          const OpenNode& open) {
  constexpr std::size_t kMostThreads = 1024;
  if (latest_.size() > kMostThreads) latest_.clear();
  Latest& latest = latest_[tracer.thread()];
  if (!latest.is_scheduled) latest.evaluation = read(graph, tracer, open);
  return latest.evaluation;
}

std::shared_ptr<const Evaluation> Evaluations::of(std::int64_t thread) const {
  const auto found = latest_.find(thread);
  return found == latest_.end() ? nullptr : found->second.evaluation;
}

const std::string& Evaluations::op_of(Address node, const Scope& scope) {
  std::string& op = ops_[scope.memory->read_signed(node + kOpOffset, 4)];
  if (op.empty()) op = names_.of(node_at(scope, node));
  return op;
}

// A rotation is given the positions. The last rows that are picked from the tokens' are those that are kept.
std::shared_ptr<const Evaluation> Evaluations::read(Address graph, Tracer& tracer, const OpenNode& open) {
  constexpr std::size_t kMostInLastLayer = 64;
  const auto evaluation = std::make_shared<Evaluation>(Evaluation{begun_++, graph});
  const Scope scope = tracer.scope();
  const auto integers_given_to = [&](Address node, std::int64_t count) {
    return integers_in(open(scope, original_input(source_at(node, 1, scope), graph, scope)), count);
  };
  attempt([&] {
    const std::vector<Address> nodes = nodes_in(scope, graph);
    if (tracer.modes().records_modules && !is_warming_up_) find_modules(nodes, scope, *evaluation);
    const auto rope = std::ranges::find_if(nodes, [&](Address node) { return op_of(node, scope) == "ROPE"; });
    if (rope == nodes.end()) return;
    const Shape& positions = evaluation->positions = integers_given_to(*rope, length_at(*rope, 2, scope));
    for (const Address node : nodes | std::views::reverse | std::views::take(kMostInLastLayer)) {
      if (op_of(node, scope) != "GET_ROWS" ||
          length_at(source_at(node, 0, scope), 1, scope) != std::ssize(positions) ||
          length_at(node, 2, scope) != 1)
        continue;
      for (const std::int64_t row : integers_given_to(node, length_at(node, 1, scope)))
        evaluation->kept.push_back(row >= 0 && row < std::ssize(positions) ? positions[row] : -1);
      if (std::ranges::count(evaluation->kept, -1) != 0) evaluation->kept.clear();
      break;
    }
  });
  return evaluation;
}

// A module's output is the last node that uses one of its weights, and has that weight's name. Gemma's
// embedding goes on to scale its rows, and Granite's does not, so neither is taken.
void Evaluations::find_modules(const std::vector<Address>& nodes, const Scope& scope,
                               Evaluation& evaluation) {
  std::map<Address, Operation::Module>& modules = evaluation.modules;
  std::map<std::string, Address> latest;
  for (const Address address : nodes) {
    const Node node = node_at(scope, address);
    const std::string& op = op_of(address, scope);
    if (const auto layer = node.name().starts_with("l_out-") ? layer_in(node.name()) : std::nullopt)
      modules[address] = {fmt::format("blk.{}", *layer)};
    if (op == "SCALE" && latest["token_embd"] == source_at(address, 0, scope))
      modules.erase(latest["token_embd"]);
    // Its third parameter is its mode, which is 0 if it rotates neighbours.
    if (op == "ROPE" && scope.memory->read_signed(node.value().member("op_params").address() + 8, 4) == 0) {
      for (const char* const part : {"attn_q", "attn_k"}) {
        const auto found =
            modules.find(latest[fmt::format("blk.{}.{}", layer_of(address, scope).value_or(-1), part)]);
        if (found != modules.end()) found->second.head_size = length_at(address, 0, scope);
      }
    }
    if (op != "MUL_MAT" && op != "MUL" && op != "ADD" && op != "GET_ROWS") continue;
    for (const std::int64_t position : {0, 1}) {
      std::string name(original_name(node_at(scope, source_at(address, position, scope)).name()));
      if (!name.ends_with(".weight") && !name.ends_with(".bias")) continue;
      const bool is_bias = name.ends_with(".bias");
      name.erase(name.rfind('.'));
      if (name == "token_embd" && op == "MUL_MAT") name = "output";
      if (is_bias) modules.erase(latest[name]);
      modules.try_emplace(latest[name] = address, Operation::Module{name});
    }
  }
}

}  // namespace tensorloupe::ggml
