#include "core/pane/pane.h"

#include <fmt/core.h>

#include "core/adapters/own_types/named_tensors.h"
#include "core/adapters/registry.h"
#include "core/base/text.h"
#include "core/format/number.h"
#include "core/format/resolved_tensor.h"
#include "core/format/statistics_text.h"
#include "core/format/summary_text.h"
#include "core/pane/health.h"
#include "core/scan/statistics/passes.h"

namespace tensorloupe {
namespace {

// A longer axis is cut into up to this many ranges, and those in their turn.
constexpr std::int64_t kMaxEntries = 100;

// A line, and the ways to get its text and its children, neither of which costs anything until it is taken.
struct Node {
  std::string name;
  std::function<std::string()> text;
  std::int64_t child_count = 0;
  std::function<std::vector<Node>()> children;
  Child::Kind kind = Child::Kind::Value;
};

Node leaf(std::string name, std::string text) {
  return {std::move(name), [text = std::move(text)] { return text; }};
}

// The items of a list or the indices of an axis, from `first` on.
struct Span {
  std::int64_t first = 0;
  std::int64_t length = 0;

  std::int64_t entry_length() const {
    std::int64_t size = 1;
    while ((length - 1) / size >= kMaxEntries) size *= kMaxEntries;
    return size;
  }
  std::int64_t entry_count() const { return length == 0 ? 0 : ((length - 1) / entry_length()) + 1; }
};

// What a tensor's first axis and a list have in common.
struct Indexed {
  std::function<Node(std::int64_t index)> item;
  std::function<std::string(Span span)> span_text;
};

std::vector<Node> entries(const Indexed& indexed, Span span) {
  const std::int64_t size = span.entry_length();
  std::vector<Node> nodes;
  for (std::int64_t i = 0; i < span.entry_count(); ++i) {
    const Span part{span.first + (i * size), std::min(size, span.length - (i * size))};
    if (size == 1) {
      nodes.emplace_back(indexed.item(part.first)).name = fmt::format("[{}]", part.first);
    } else {
      nodes.push_back({fmt::format("[{}..{}]", part.first, part.first + part.length - 1),
                       [=] { return indexed.span_text(part); }, part.entry_count(),
                       [=] { return entries(indexed, part); }});
    }
  }
  return nodes;
}

class Tree {
 public:
  Tree(const Settings& settings, Console& console, const SummaryScanner& scanner)
      : settings_(settings),
        console_(console),
        scanner_(scanner),
        precision_(static_cast<int>(settings.precision)) {}

  // Absent if the value is no tensor.
  std::optional<Node> value_node(const std::function<Value()>& find, bool is_for_health = false) const {
    try {
      const Value value = find();
      const std::optional<Reading> reading =
          is_for_health ? std::optional<Reading>(numbers_of(value)) : recognize(value);
      const auto* const pointer = reading ? std::get_if<Pointer>(&*reading) : nullptr;
      if (const Value& owner = pointer != nullptr ? pointer->first : value; has_named_tensors(owner.type()))
        return holder_node(named_tensors(owner));
      if (!reading) return number_node(value);
      if (const auto* untyped = std::get_if<Untyped>(&*reading)) throw Error(untyped->reason);
      if (const auto* list = std::get_if<List>(&*reading); list != nullptr && list->gets_summary)
        return list_node(*list);
      const auto* tensor = std::get_if<Tensor>(&*reading);
      if (tensor == nullptr) return std::nullopt;
      if (tensor->dtype_doubt) throw tensor->dtype_doubt->knowing(signature("?", tensor->view.shape()));
      return tensor_node(*tensor);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::NotATensor) return std::nullopt;
      return Node{"", [error] { return summary_text(error); }, 0, [] { return std::vector<Node>(); }};
    }
  }

 private:
  // A lone Eigen::half or c10::BFloat16.
  std::optional<Node> number_node(const Value& value) const {
    const std::optional<ElementType> element = element_type_of(value.type());
    if (!element || element->doubt) return std::nullopt;
    return row_node(TensorView(value.home(), value.address(), *element->dtype, {}));
  }

  Node holder_node(const std::vector<NamedTensor>& tensors) const {
    const auto text = [tensors] {
      const std::vector<std::string> names = mapped(tensors, &NamedTensor::name);
      return fmt::format("{}: {}", counted(std::ssize(names), "tensor"), some_of(names, 4));
    };
    const auto lines = [this, tensors] {
      std::vector<Node> nodes;
      for (const NamedTensor& tensor : tensors)
        nodes.emplace_back(value_node([&] { return tensor.value; }).value_or(leaf("", "?"))).name =
            tensor.name;
      return nodes;
    };
    return {"", text, std::ssize(tensors), lines};
  }

  Node list_node(const List& list) const {
    const Indexed items{[this, list](std::int64_t index) {
                          return value_node([&] { return list.item(index); }).value_or(leaf("", "?"));
                        },
                        [](Span span) { return fmt::format("list of {}", span.length); }};
    const Span all{0, list.length};
    return {"", [list] { return list_summary(list); }, all.entry_count(),
            [=] { return entries(items, all); }};
  }

  Node row_node(const TensorView& view) const {
    if (view.rank() == 0) return {"", [this, view] { return element_summary(view, precision_); }};
    const Axis axis = view.axes().front();
    const auto part = [view, axis](Span span) {
      Axes axes = view.axes();
      axes.front().length = span.length;
      return view.with(view.address() + (view.element_count() == 0 ? 0 : span.first * axis.byte_stride),
                       std::move(axes));
    };
    const auto row = [this, part](std::int64_t index) {
      const TensorView one = part({index, 1});
      return row_node(one.with(one.address(), Axes(one.axes().begin() + 1, one.axes().end())));
    };
    const Indexed rows{
        row, [this, part](Span span) { return tensor_summary({part(span)}, scanner_, precision_); }};
    const Span all{0, axis.length};
    return {"", [=] { return rows.span_text(all); }, all.entry_count(), [=] { return entries(rows, all); }};
  }

  // The first of its lines to be read scans for all of them.
  Node statistics_node(const TensorView& view) const {
    if (view.dtype().is_string()) return leaf("[stats]", "none for strings");
    const auto lines = [this, view] {
      const auto texts = std::make_shared<std::vector<std::string>>();
      std::vector<Node> nodes;
      nodes.reserve(kMeasureLabels.size());
      for (const std::string_view label : kMeasureLabels) {
        nodes.push_back({std::string(label), [this, view, texts, position = nodes.size()] {
                           if (texts->empty()) *texts = measured(view);
                           return texts->at(position);
                         }});
      }
      return nodes;
    };
    Node node = leaf("[stats]", "expand to scan " + byte_size_text(view.byte_count()));
    return {node.name, node.text, std::ssize(kMeasureLabels), lines, Child::Kind::Folder};
  }

  std::vector<std::string> measured(const TensorView& view) const {
    try {
      Job job(&console_, settings_.threads);
      return measure_texts(view, tally_of(view, job), precision_);
    } catch (const Error& error) {
      return {kMeasureLabels.size(), summary_text(error)};
    } catch (const Cancelled&) {
      return {kMeasureLabels.size(), kCancelledMark};
    }
  }

  Node tensor_node(const Tensor& found) const {
    OpenRequest opening;
    const Tensor tensor = opened(with_doubt(found), opening);
    const TensorView view = tensor.view;
    const Node rows = row_node(view);
    const auto lines = [=, this] {
      std::vector<Node> nodes{
          leaf("[dtype]", std::string(view.dtype().name)), leaf("[shape]", list_text(view.shape())),
          leaf("[strides]", strides_text(view)),
          leaf("[device]", tensor.device + (tensor.note.empty() ? "" : " (" + tensor.note + ")")),
          statistics_node(view)};
      if (view.rank() == 0) nodes.push_back({"[value]", rows.text});
      for (Node& row : view.rank() == 0 ? std::vector<Node>() : rows.children())
        nodes.push_back(std::move(row));
      return nodes;
    };
    constexpr std::int64_t kHeaderLines = 5;
    return {"", [=, this] { return tensor_summary(tensor, scanner_, precision_); },
            kHeaderLines + (view.rank() == 0 ? 1 : rows.child_count), lines};
  }

  const Settings& settings_;
  Console& console_;
  const SummaryScanner& scanner_;
  int precision_;
};

// Whatever can be expanded, or cannot be read, ends with its own members.
Node as_variable(Node value, bool has_members) {
  value.name = "[tensor]";
  if (!value.children || !has_members) return value;
  ++value.child_count;
  value.children = [own = value.children] {
    std::vector<Node> nodes = own();
    nodes.push_back({"[raw]", [] { return ""; }, 0, nullptr, Child::Kind::Raw});
    return nodes;
  };
  return value;
}

std::string text_of(const Node& node) {
  try {
    return node.text();
  } catch (const Error& error) {
    return summary_text(error);
  }
}

}  // namespace

std::optional<std::vector<Child>> Pane::children(const std::function<Value()>& find,
                                                 const PaneRequest& question) const {
  const Tree tree(settings_, console_, scanner_);
  bool has_members = true;
  const auto find_and_note = [&] {
    Value value = find();
    has_members = value.info().kind != TypeKind::Array;
    return value;
  };
  std::optional<Node> value = tree.value_node(find_and_note, question.is_for_health);
  if (!value) return std::nullopt;

  std::vector<Node> nodes{as_variable(std::move(*value), has_members)};
  for (const std::int64_t position : question.path) {
    // The tensor may have shrunk since the front end learnt the path.
    const bool exists = position >= 0 && position < std::ssize(nodes) && nodes[position].children;
    nodes = exists ? nodes[position].children() : std::vector<Node>();
  }
  return mapped(nodes, [&](const Node& node) {
    return Child{node.name, question.with_texts ? text_of(node) : "", node.child_count, node.kind};
  });
}

}  // namespace tensorloupe
