// The adapter for ggml_cgraph, whose layout is in node.h.
#include <fmt/core.h>

#include <set>

#include "core/adapters/kit/declared.h"
#include "core/base/cancellation.h"
#include "core/base/text.h"
#include "core/host/debugger.h"
#include "core/libraries/ggml/codes.h"
#include "core/libraries/ggml/holders.h"
#include "core/libraries/ggml/node.h"

namespace tensorloupe::ggml {
namespace {

// ggml's allocator gives a node's memory to later ones, once nothing needs it.
class Reuse {
 public:
  // Only the first `count` nodes can have run.
  Reuse(std::function<Value(std::int64_t)> node, std::int64_t count)
      : node_(std::move(node)), count_(count) {}

  // The index of a leaf is -1.
  std::string note(const Node& node, std::int64_t index) {
    while (std::ssize(spans_) < count_) spans_.push_back(span_of(Node(node_(std::ssize(spans_)))));
    if (index >= count_) return "";
    const Range own = span_of(node).bytes;
    for (std::int64_t later = count_ - 1; later > index && own.size != 0; --later) {
      const auto& [bytes, writes] = spans_[later];
      if (writes && bytes.begin < own.end() && own.begin < bytes.end())
        return printable(fmt::format("memory reused by node {} '{}', whose values these are once it has run",
                                     later, Node(node_(later)).name()));
    }
    return "";
  }

 private:
  struct Span {
    Range bytes;
    bool writes;
  };

  static Span span_of(const Node& node) {
    const Shape lengths = node.lengths();
    const Shape steps = node.steps();
    const Dtype* const dtype = dtype_for(ggml_codes(), node.type());
    const BlockFormat* const block = dtype != nullptr ? dtype->block : nullptr;
    std::int64_t size = block != nullptr   ? checked_multiply(lengths[0] / block->elements, steps[0])
                        : dtype != nullptr ? dtype->byte_size
                                           : 1;
    for (std::int64_t axis = block != nullptr ? 1 : 0; axis < kMaxDims; ++axis)
      size = checked_add(size, checked_multiply(checked_add(lengths[axis], -1), steps[axis]));
    const bool has_bytes = !node.data().is_null() && !is_empty(lengths);
    return {{node.data(), has_bytes ? size : 0}, has_bytes && !is_view(node.op())};
  }

  std::function<Value(std::int64_t)> node_;
  std::int64_t count_;
  std::vector<Span> spans_;
};

// Only the stack tells: at the start of a function that computes this graph, or inside the kernel of a node.
std::optional<std::int64_t> nodes_begun(const Value& graph, std::int64_t count,
                                        const std::function<Value(std::int64_t)>& node) {
  constexpr std::int64_t kMaxLevels = 8;
  constexpr std::uint64_t kLongestPrologue = 48;
  Debugger* const debugger = graph.scope().debugger;
  for (std::int64_t level = 0; debugger != nullptr && level < kMaxLevels; ++level) {
    const std::optional<Frame> frame = debugger->frame(level);
    if (!frame) break;
    const std::string& name = frame->function;
    if (level == 0 && name.starts_with("ggml_") && name.find("graph_compute") != std::string::npos) {
      const std::uint64_t start = debugger->find_function(name).value_or(Address{}).value;
      const bool is_at_start = debugger->read_register("pc").value_or(0) - start <= kLongestPrologue;
      for (const char* argument : {"rdi", "rsi", "x0", "x1"}) {
        if (is_at_start && debugger->read_register(argument) == graph.address().value) return 0;
      }
    }
    if (!name.starts_with("ggml_compute_forward")) continue;
    for (const Local& local : frame->locals) {
      if (local.role != Local::Role::Argument || (local.name != "dst" && local.name != "tensor")) continue;
      std::shared_ptr<BufferMemory> pointer;
      attempt([&] { pointer = local.find().bytes; });
      for (std::int64_t i = 0; pointer && i < count; ++i) {
        if (node(i).address() == pointer->read_pointer(BufferMemory::kStart)) return i + 1;
      }
    }
  }
  return std::nullopt;
}

// The nodes, and then their other sources. A part of a graph does not list those.
std::vector<Value> with_leaves(const std::function<Value(std::int64_t)>& node, std::int64_t count) {
  std::vector<Value> all;
  std::set<Address> seen{Address{}};
  for (std::int64_t i = 0; i < count; ++i) seen.insert(all.emplace_back(node(i)).address());
  for (std::int64_t i = 0; i < count; ++i) {
    poll_cancellation();
    for (const Address source : Node(all[i]).source_addresses()) {
      if (seen.insert(source).second) all.emplace_back(TypePtr(all[i].type()), Scope(all[i].scope()), source);
    }
  }
  return all;
}

}  // namespace

Reading read_graph(const Value& graph) {
  const std::int64_t word = graph.home()->machine().pointer_size;
  const NodeList listed = nodes_of(graph);
  const Address nodes = listed.first;
  const TypePtr type = graph.part(declared_type("ggml_tensor"), 0).defined().type();
  const auto node = [=, scope = graph.scope()](std::int64_t index) {
    return Value(type, scope, scope.memory->read_pointer(nodes + (index * word)));
  };
  const std::optional<std::int64_t> begun = nodes_begun(graph, listed.count, node);
  const auto all = std::make_shared<std::vector<Value>>();
  return List{
      .description = fmt::format("a graph of {} nodes", listed.count),
      .length = listed.count,
      .item =
          [=](std::int64_t index) {
            if (index >= listed.count) return all->at(index);
            if (begun && index >= *begun) {
              const Node later(node(index));
              throw Error(ErrorKind::Unsupported,
                          printable(fmt::format("not computed yet: '{}' = {}({})", later.name(), later.op(),
                                                join(later.sources(), ", "))),
                          "stop after it has run, or name the node itself to see its old bytes");
            }
            return node(index);
          },
      .gets_summary = true,
      .note =
          [=, reuse = std::make_shared<Reuse>(node, begun.value_or(listed.count))](std::int64_t index) {
            if (index >= listed.count) return reuse->note(Node(all->at(index)), -1);
            return begun == index + 1 ? "being computed now" : reuse->note(Node(node(index)), index);
          },
      .remark = begun ? "" : "a graph does not record which nodes have run; one that has not holds old bytes",
      .names =
          [=] {
            *all = with_leaves(node, listed.count);
            std::vector<std::string> names(all->size());
            std::ranges::transform(*all, names.begin(),
                                   [](const Value& tensor) { return Node(tensor).name(); });
            return names;
          }};
}

}  // namespace tensorloupe::ggml
