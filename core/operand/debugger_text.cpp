#include <fmt/core.h>

#include <list>

#include "core/adapters/collections.h"
#include "core/base/text.h"
#include "core/operand/evaluator.h"
#include "core/operand/members.h"

namespace tensorloupe {
namespace {

bool is_word(const Value& value) {
  const TypeKind kind = value.info().kind;
  return !value.home()->has_program_addresses() &&
         (kind == TypeKind::Pointer || kind == TypeKind::Signed || kind == TypeKind::Unsigned);
}

bool is_map(const Value& value) {
  const std::optional<KeyedParts> parts = parts_of(value);
  return parts && parts->has_keys && parts->model == nullptr;
}

struct Located {
  Value value;
  const Expr* node;  // That names it.
  bool is_ours;      // The debugger would have to call an operator, or to read an object in registers.
};

std::optional<Value> after_step(const Value& value, const Expr& step, Evaluator& evaluator) {
  if (step.kind != Expr::Kind::Subscript) {
    const std::optional<Value> object = step.kind == Expr::Kind::Arrow ? dereference(value) : value;
    return object ? object->find_member(step.symbol) : std::nullopt;
  }
  const bool is_number = parse_integer(step.symbol).has_value();
  if (const auto row = is_number ? row_in_c(value) : std::nullopt) return evaluator.element(*row, step);
  const std::optional<KeyedParts> parts = parts_of(value);
  if (!parts || !(is_number || (parts->has_keys && step.symbol.starts_with('"')))) return std::nullopt;
  return evaluator.element(value, step);
}

// As far as `tree` leads by C's rules and containers' elements alone. It starts with a name, `(…)` or `(*…)`.
std::optional<Located> locate(const Expr& tree, Evaluator& evaluator, int depth = 0) {
  constexpr int kMostParentheses = 8;
  if (!tree.is_plain || depth == kMostParentheses) return std::nullopt;
  std::vector<const Expr*> path{&tree};  // The head comes last.
  while (path.back()->is_step()) path.push_back(&path.back()->first());
  const Expr& head = *path.back();
  const bool has_star = head.kind == Expr::Kind::Group && head.first().is_prefix("*");
  if (depth == 0 && !has_star && !is_word_character(head.text.front()) && tree.is_step()) return std::nullopt;
  std::optional<Located> found;
  attempt([&] {
    std::optional<Value> value;
    bool is_ours = false;
    if (head.kind == Expr::Kind::Group) {
      const Expr& name = has_star ? head.first().first() : head.first();
      const std::optional<Located> inner = locate(name, evaluator, depth + 1);
      if (!inner || inner->node != &name) return;
      value = has_star ? dereference(inner->value) : inner->value;
      is_ours = inner->is_ours || (has_star && inner->value.info().kind == TypeKind::Record);
    } else {
      value = evaluator.ask_debugger(head);
    }
    while (value) {
      const Value at = value->without_reference();
      const bool can_be_spelled = at.home() == at.program() || is_word(at);
      if (can_be_spelled) found = {at, path.back(), is_ours};
      path.pop_back();
      if (path.empty()) break;
      is_ours = is_ours || !can_be_spelled ||
                (at.info().kind == TypeKind::Record && path.back()->kind != Expr::Kind::Dot);
      value = after_step(at, *path.back(), evaluator);
    }
  });
  return found && (found->is_ours || depth != 0) ? found : std::nullopt;
}

// Empty if the debugger does not take the name of its type.
std::string spelled(const Value& value, Debugger& debugger) {
  const std::string& name = value.info().name;
  const std::string text =
      is_word(value)
          ? fmt::format("((__typeof__({})){:#x})", name,
                        value.home()->read_unsigned(value.address(), value.info().byte_size.value_or(0)))
          : fmt::format("(*(__typeof__({})*){})", name, hex(value.address()));
  const TypePtr type = debugger.type_of(text);
  const bool is_it = type && type->info().name == name && type->info().byte_size == value.info().byte_size;
  return is_it ? text : "";
}

class Rewriter {
  using Kind = Expr::Kind;

 public:
  explicit Rewriter(Evaluator& evaluator) : evaluator_(evaluator) {}

  void evaluate_indices(Expr& node) {
    if (node.children.empty()) return;
    evaluate_indices(node.children.front());
    const std::optional<Integer> index =
        has_one_index(node) ? evaluator_.own_integer(node.last()) : std::nullopt;
    if (!index || !index->fits_int64()) {
      for (Expr& child : std::span(node.children).subspan(1)) evaluate_indices(child);
      return;
    }
    const auto number = static_cast<std::int64_t>(index->value);
    node.symbol = numbers_.emplace_back(std::to_string(number < 0 ? from_start(node, number) : number));
    node.children.back() = parse_expression(node.symbol, Grammar::Integer);
  }

  std::string with_elements_located(const Expr& tree) {
    locates_ = true;
    return text_of(tree);
  }

 private:
  static bool has_one_index(const Expr& node) {
    return node.kind == Kind::Subscript && node.children.size() == 2 && !node.first().text.empty();
  }

  std::int64_t from_start(const Expr& subscript, std::int64_t index) {
    const Value value = evaluator_.follow_path(subscript.first());
    const std::optional<Row> row = row_in_c(value);
    if (row && row->length) return index_in_sequence(index, *row->length);
    if (row || is_map(value)) return index;
    throw Error(ErrorKind::Usage,
                fmt::format("the debugger would not count {}[{}] from the end", text_of(subscript.first()),
                            subscript.symbol),
                "give an index from the start");
  }

  // `cast` is the `(T)` of `(T)&node`. A path is located once, and not again for each of its owners.
  std::string text_of(const Expr& node, const Expr* cast = nullptr, bool is_owner = false) {
    if (locates_ && !is_owner) find_replacement(node, cast);
    if (&node == replaced_) return replacement_;
    const bool is_in_path = node.is_plain && node.is_step();
    if (has_one_index(node)) {
      const std::string owner = text_of(node.first(), nullptr, is_in_path);
      return fmt::format("{}[{}]", owner, text_of(node.last()));
    }
    if (!node.is_prefix("&")) {
      const bool takes_address = node.kind == Kind::Cast ? node.last().is_prefix("&")
                                                         : node.kind == Kind::Binary && node.symbol == "&";
      cast = takes_address ? &node.first() : nullptr;
    }
    std::string text;
    std::size_t copied = 0;
    for (const Expr& child : node.children) {
      if (child.text.empty()) continue;
      const std::size_t start = child.text.data() - node.text.data();
      text += node.text.substr(copied, start - copied);
      text += text_of(child, &child == cast ? nullptr : cast, is_in_path && &child == &node.first());
      copied = start + child.text.size();
    }
    return text.append(node.text.substr(copied));
  }

  void find_replacement(const Expr& path, const Expr* cast) {
    const bool is_worth_it = path.is_step() || (path.kind == Kind::Group && path.first().is_prefix("*"));
    const std::optional<Located> found = is_worth_it ? locate(path, evaluator_) : std::nullopt;
    if (!found) return;
    // In `(double*)&points[0]`, only the address counts. A cast to a base class may move it.
    Debugger& debugger = *evaluator_.scope().debugger;
    const TypePtr type = cast != nullptr && found->node == &path && !is_word(found->value)
                             ? pointer_type_in(*cast, debugger)
                             : nullptr;
    replacement_ = type && type->target()->info().kind != TypeKind::Record
                       ? fmt::format("(*(char*){})", hex(found->value.address()))
                       : spelled(found->value, debugger);
    replaced_ = replacement_.empty() ? nullptr : found->node;
  }

  Evaluator& evaluator_;
  std::list<std::string> numbers_;  // The tree points into them.
  bool locates_ = false;
  const Expr* replaced_ = nullptr;
  std::string replacement_;
};

}  // namespace

std::variant<std::string, Value> debugger_text(const Expr& tree, Evaluator& evaluator) {
  Rewriter rewriter(evaluator);
  // The debugger binds brackets as C does, even where access_path has moved them.
  Expr plain = tree.kind == Expr::Kind::Subscript ? parse_expression(tree.text) : tree;
  rewriter.evaluate_indices(plain);
  const std::optional<Located> whole =
      plain.kind == Expr::Kind::Group ? locate(plain, evaluator) : std::nullopt;
  if (whole) return whole->value;
  return rewriter.with_elements_located(plain);
}

TypePtr pointer_type_in(const Expr& parentheses, Debugger& debugger) {
  const TypePtr type = parentheses.kind == Expr::Kind::Group
                           ? debugger.type_of(fmt::format("{}0", parentheses.text))
                           : nullptr;
  return type && type->info().kind == TypeKind::Pointer ? type : nullptr;
}

}  // namespace tensorloupe
