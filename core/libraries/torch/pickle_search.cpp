#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <unordered_set>

#include "core/base/cancellation.h"
#include "core/io/pickled_arrays.h"
#include "core/libraries/torch/rebuilt.h"

namespace tensorloupe::torch {
namespace {

using pickle::Node;
using Kind = Node::Kind;

constexpr std::string_view kRebuild = "torch._utils._rebuild_";
constexpr std::string_view kUnreadObjects =
    "Python objects that may hold numbers, in a form that we do not read";

bool is_rebuilt(const Node& node) {
  return node.kind == Kind::Call && (node.function->text.starts_with(kRebuild) ||
                                     node.function->text.starts_with("torch._tensor._rebuild"));
}

bool is_storage(const Node& node) {
  return node.kind == Kind::Persistent && !node.items[0]->items.empty() &&
         node.items[0]->items[0]->text == "storage";
}

bool has_unread_numbers(const pickle::Graph& graph, const Node& node) {
  return (node.kind == Kind::Call && node.function->text.starts_with("array.")) ||
         is_nested_file(graph, node);
}

// The tensors, and whatever leads to one. A checkpoint may hold any amount of other things.
std::unordered_set<const Node*> leading_to_tensors(const pickle::Graph& graph) {
  std::vector<std::pair<const Node*, const Node*>> holders;
  std::vector<const Node*> found;
  for (const Node& node : graph.nodes) {
    poll_cancellation();
    if (is_rebuilt(node) || is_storage(node) || is_array(node) || has_unread_numbers(graph, node)) {
      found.push_back(&node);
      continue;
    }
    const auto hold = [&](const Node* part) {
      if (part != nullptr && part->kind != Kind::Integer && part->kind != Kind::Real &&
          part->kind != Kind::Text)
        holders.emplace_back(part, &node);
    };
    std::ranges::for_each(node.items, hold);
    std::ranges::for_each(node.pairs, hold);
    hold(node.arguments);
    hold(node.state);
  }
  std::ranges::sort(holders);
  std::unordered_set<const Node*> all(found.begin(), found.end());
  while (!found.empty()) {
    const Node* const part = found.back();
    found.pop_back();
    for (const auto& [held, holder] :
         std::ranges::equal_range(holders, part, {}, [](const auto& pair) { return pair.first; })) {
      if (all.insert(holder).second) found.push_back(holder);
    }
  }
  return all;
}

class Search {
 public:
  Search(std::shared_ptr<const pickle::Graph> graph, Storages storages, FileContents& contents, Job& job)
      : source_(std::make_shared<const Source>(Source{std::move(graph), std::move(storages)})),
        contents_(contents),
        job_(job),
        wanted_(leading_to_tensors(*source_->graph)),
        most_entries_(std::min(kMaxEntries, kMostShared + source_->graph->nodes.size())) {}

  void run(const std::string& name) { visit(source_->graph->root, name); }

 private:
  static constexpr std::uint64_t kMaxDepth = 128;

  // Shared containers can give a tensor any number of names.
  static constexpr std::uint64_t kMostShared = 1 << 17;

  struct Source {
    std::shared_ptr<const pickle::Graph> graph;
    Storages storages;
  };

  static std::string joined(const std::string& name, const std::string& part) {
    return name.empty() ? part : name + "." + part;
  }

  // With `is_state`, the keys are attributes. Those of a torch.nn.Module are named as in its state_dict.
  void visit(const Node* node, const std::string& name, bool is_state = false) {
    at_most(8 * (kMostShared + source_->graph->nodes.size()), ++visits_, "objects in its pickle");
    if (!wanted_.contains(node) || std::ranges::count(path_, node) != 0) return;
    poll_cancellation();
    at_most(kMaxNameLength, name.size(), "bytes in a name");
    path_.push_back(node);
    at_most(kMaxDepth, path_.size(), "levels of nesting");
    if (is_array(*node)) {
      if (has_numbers(*node)) add(array_entry(name, source_->graph, *node, job_));
      const Node* const objects = objects_of(*node);
      if (objects != nullptr && std::ranges::count(objects->items, Kind::Real, &Node::kind) != 0)
        contents_.unchecked.add(kUnreadObjects, name);
      visit(objects, name);
    } else if (is_storage(*node)) {
      add({name, [source = source_, node](const Dtype*) { return whole_storage(*node, source->storages); }});
    } else if (has_unread_numbers(*source_->graph, *node)) {
      contents_.unchecked.add(kUnreadObjects, name);
    } else {
      visit_parts(node, name, is_state);
    }
    path_.pop_back();
  }

  void visit_parts(const Node* node, const std::string& name, bool is_state) {
    if (node->kind == Kind::Call) visit_call(*node, name);
    for (std::size_t i = 0; i < node->items.size(); ++i)
      visit(node->items[i], is_state && node->items.size() == 2 && !node->items[i]->pairs.empty()
                                ? name
                                : joined(name, std::to_string(i)));
    for (std::size_t i = 0; i < node->pairs.size(); i += 2) {
      const Node& key = *node->pairs[i];
      const bool is_table =
          is_state && (key.text == "_parameters" || key.text == "_buffers" || key.text == "_modules");
      const std::string part = key.kind == Kind::Text      ? key.text
                               : key.kind == Kind::Integer ? std::to_string(key.number)
                                                           : fmt::format("item{}", i / 2);
      visit(&key, joined(name, fmt::format("key{}", i / 2)));
      visit(node->pairs[i + 1], is_table ? name : joined(name, part));
      if (!wanted_.contains(node->pairs[i + 1]) && !part.starts_with('_'))
        contents_.other_data.insert("the Python values that are no tensors");
    }
    // Objects may refer to each other in any way, so each is entered once.
    if (wanted_.contains(node->state) && entered_.insert(node).second) visit(node->state, name, true);
  }

  void visit_call(const Node& call, const std::string& name) {
    const std::string& function = call.function->text;
    const Node& arguments = *call.arguments;
    // The fourth argument of these two has the tensor's attributes, which may be tensors too.
    const Node* const attributes = arguments.items.size() > 3 ? arguments.items[3] : nullptr;
    if (function.starts_with("torch._tensor._rebuild_from_type")) {
      add_tensor(item(arguments, 0, Kind::Global), item(arguments, 2, Kind::Sequence), name);
      return visit(attributes, name, true);
    }
    if (function.starts_with("torch._utils._rebuild_parameter")) {
      visit(&item(arguments, 0, Kind::Call), name);
      return visit(attributes, name, true);
    }
    if (function.starts_with("torch._utils._rebuild_device_tensor_from"))
      return visit(&item(arguments, 0, Kind::Call), name);
    if (function.starts_with(kRebuild)) return add_tensor(*call.function, arguments, name);
    // A named tuple's arguments are its items. A torch.return_types, a deque or a set takes them as one.
    const auto is_wanted = [&](const Node* part) { return wanted_.contains(part); };
    const auto first = std::ranges::find_if(arguments.items, is_wanted);
    const bool is_one =
        std::ranges::count_if(arguments.items, is_wanted) == 1 &&
        (function.starts_with("torch.return_types.") || function.starts_with("collections.") ||
         function.ends_with("._reconstructor") || function.ends_with("set"));
    visit(is_one ? *first : &arguments, name);
  }

  void add_tensor(const Node& function, const Node& arguments, const std::string& name) {
    add({name, [source = source_, &function, &arguments](const Dtype*) {
           return rebuilt(function.text, arguments, source->storages);
         }});
  }

  void add(Entry entry) {
    at_most(most_entries_, contents_.entries.size() + 1, "tensors");
    at_most(kMaxHeaderBytes, name_bytes_ += entry.name.size(), "bytes of names");
    contents_.entries.push_back(std::move(entry));
  }

  std::shared_ptr<const Source> source_;
  FileContents& contents_;
  Job& job_;
  std::unordered_set<const Node*> wanted_;
  std::uint64_t most_entries_;
  std::unordered_set<const Node*> entered_;
  std::vector<const Node*> path_;
  std::uint64_t visits_ = 0;
  std::uint64_t name_bytes_ = 0;
};

}  // namespace

void search_pickle(std::shared_ptr<const pickle::Graph> graph, Storages storages, const std::string& name,
                   FileContents& contents, Job& job) {
  const auto is_nan = [](const Node& node) {
    return node.kind == Kind::Real && std::isnan(std::bit_cast<double>(node.number));
  };
  if (const std::int64_t count = std::ranges::count_if(graph->nodes, is_nan); count != 0)
    contents.remarks.push_back(
        fmt::format("it has {} NaN among its Python floats, which are no tensors", count));
  Search(std::move(graph), std::move(storages), contents, job).run(name);
}

}  // namespace tensorloupe::torch
