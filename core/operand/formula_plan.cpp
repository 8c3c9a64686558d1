#include "core/operand/formula_plan.h"

#include <fmt/core.h>

#include "core/base/text.h"
#include "core/operand/c_meaning.h"
#include "core/operand/leaf_sorts.h"

namespace tensorloupe {
namespace {

using Kind = Formula::Kind;

bool is_number(Sort sort) { return sort == Sort::Integer || sort == Sort::Real; }
bool is_address(Sort sort) {
  return sort == Sort::Pointer || sort == Sort::TensorPointer || sort == Sort::Array;
}
bool is_tensor(Sort sort) { return sort == Sort::Tensor || sort == Sort::TensorPointer; }

bool has_keyword(const Formula& call) {
  return std::ranges::any_of(call.arguments,
                             [](const Formula::Argument& argument) { return !argument.keyword.empty(); });
}

Sort sort_of_literal(std::string_view text) {
  const std::string word = lowercase(text);
  return word.find_first_of(word.starts_with("0x") ? ".p" : ".e") == std::string::npos ? Sort::Integer
                                                                                       : Sort::Real;
}

Sort of_numbers(const Formula& binary, Sort left, Sort right) {
  return binary.is_comparison() || (left == Sort::Integer && right == Sort::Integer) ? Sort::Integer
                                                                                     : Sort::Real;
}

// Whether it has a member T, and what that is in C.
std::optional<Sort> member_t(const TypePtr& type) {
  if (!type) return std::nullopt;
  if (type->info().kind == TypeKind::Pointer) return member_t(type->target());
  if (type->info().kind != TypeKind::Record) return std::nullopt;
  for (const Member& member : type->members()) {
    if (member.name == "T") return sort_of(member.type);
    if (const auto inherited = member.name.empty() ? member_t(member.type) : std::nullopt) return inherited;
  }
  return std::nullopt;
}

class Planner {
 public:
  explicit Planner(const OpenContext& context) : context_(context) {}

  // Whether the debugger makes a tensor of the text, as it did before there were formulas. Subscripts that
  // are not C's apply to all before them: `p + n[:4]`.
  bool is_the_debuggers(const Operand& operand) {
    const std::string_view text = operand.formula()->text;
    const Expression tree = with_subscripts_bound(operand.tree(), context_);
    const bool has_bound = tree.subscripts.size() != operand.tree().subscripts.size();
    const std::optional<Formula> formula =
        parse_formula(has_bound ? tree.head : text.substr(0, start_of_trailing_subscripts(text)));
    const Sort sort = formula ? in_c(*formula) : Sort::Invalid;
    const bool has_shape = operand.options().shape || !tree.subscripts.empty();
    const bool is_valid = sort == Sort::Integer   ? has_shape && operand.options().dtype
                          : sort == Sort::Pointer ? has_shape
                                                  : sort != Sort::Real && sort != Sort::Invalid;
    if (is_valid && formula && formula->kind == Kind::Binary && formula->name != "@")
      advise_on_pointer(*formula, tree);
    return is_valid && sort != Sort::Unknown;
  }

  // What a formula is to us. Its step is a leaf unless we compute it.
  struct Planned {
    Step step;
    Sort sort;
    bool is_ours() const { return step.kind != Kind::Leaf && sort == Sort::Tensor; }
  };

  Planned plan(const Formula& formula) {
    if (formula.kind == Kind::Leaf) return as_leaf(formula);
    if (formula.kind == Kind::Number) return {{&formula, Kind::Number, true}, sort_of_literal(formula.text)};
    Step step{&formula, formula.kind};
    std::vector<Sort> sorts;
    for (const Formula& operand : formula.operands) {
      Planned planned = plan(operand);
      sorts.push_back(planned.sort);
      step.operands.push_back(std::move(planned.step));
    }
    const std::optional<Sort> sort = own_sort(step, sorts);
    if (!sort) return as_leaf(formula);
    step.is_number = is_number(*sort);
    return {std::move(step), *sort};
  }

  const std::string& advice() const { return advice_; }

 private:
  const LeafSorts& sorts_of(const Formula& formula) {
    const auto known = leaves_.find(formula.text);
    return known != leaves_.end() ? known->second
                                  : leaves_[formula.text] = leaf_sorts(formula.text, context_);
  }

  // For a node whose operands are none of ours.
  Planned as_leaf(const Formula& formula) {
    const bool is_path = formula.kind != Kind::Negation && formula.kind != Kind::Binary &&
                         formula.kind != Kind::Call && formula.kind != Kind::Group;
    const Sort sort = is_path ? sorts_of(formula).to_us : in_c(formula);
    return {{&formula, Kind::Leaf, is_number(sort)}, sort == Sort::Invalid ? Sort::Unknown : sort};
  }

  // Absent if the step is the debugger's.
  std::optional<Sort> own_sort(const Step& step, const std::vector<Sort>& sorts) {
    const Formula& formula = *step.formula;
    const Step& first = step.operands.front();
    const bool has_tensor = std::ranges::any_of(sorts, is_tensor);
    const bool are_numbers = std::ranges::all_of(sorts, is_number);
    switch (formula.kind) {
      case Kind::Group:
        if (first.kind == Kind::Leaf &&
            (first.formula->kind != Kind::Leaf || sorts_of(*first.formula).indexes_pointer))
          return std::nullopt;
        return has_tensor ? Sort::Tensor : sorts.front();
      case Kind::Subscript:
        return first.kind != Kind::Leaf && (has_tensor || sorts.front() == Sort::Array)
                   ? std::optional(Sort::Tensor)
                   : std::nullopt;
      case Kind::Transposed:
        return transposed_sort(step, has_tensor || sorts.front() == Sort::Array);
      case Kind::Call:
        if (!are_numbers || formula.name == "view" || has_keyword(formula)) return Sort::Tensor;
        if (formula.name == "abs") return sorts.front();
        return formula.name == "sqrt" || formula.name == "exp" || formula.name == "log"
                   ? std::optional(Sort::Real)
                   : std::nullopt;
      default:
        if (has_tensor) return Sort::Tensor;
        if (are_numbers && formula.name != "@") return of_numbers(formula, sorts.front(), sorts.back());
        if (std::ranges::count(sorts, Sort::Array) != 0 && advice_.empty())
          advice_ = "an array of C takes [:] for arithmetic on its values, as in x[:] - y[:]";
        return std::nullopt;
    }
  }

  std::optional<Sort> transposed_sort(const Step& step, bool is_of_tensor) {
    const Step& owner = step.operands.front();
    const std::optional<Sort> member =
        owner.kind == Kind::Leaf ? member_t(sorts_of(*owner.formula).type) : std::nullopt;
    if (!is_of_tensor || (member && !is_number(*member))) return std::nullopt;
    if (member && sorts_of(*owner.formula).type->info().kind != TypeKind::Pointer) {
      throw Error(ErrorKind::Usage,
                  fmt::format("{} could be the transpose or the member", step.formula->text),
                  fmt::format("write transpose({0}), or (&{0})->T for the member", owner.formula->text));
    }
    return Sort::Tensor;
  }

  void advise_on_pointer(const Formula& sum, const Expression& tree) {
    const bool is_first = in_c(sum.operands.front()) != Sort::Integer;
    const Formula& pointer = is_first ? sum.operands.front() : sum.operands.back();
    if (in_c(pointer) == Sort::TensorPointer && pointer.kind == Kind::Leaf) {
      advice_ = fmt::format(
          "{0} is a pointer, which this moves; for arithmetic on its values, write {0}[...]", pointer.text);
    } else if (!is_first && !tree.subscripts.empty()) {
      advice_ = fmt::format(
          "the brackets apply to the pointer {}; for arithmetic on the values, put the slice first",
          sum.text);
    }
  }

  // What the debugger would make of it.
  Sort in_c(const Formula& formula) {
    if (formula.kind == Kind::Leaf) return sorts_of(formula).in_c;
    if (formula.kind == Kind::Number) return sort_of_literal(formula.text);
    const auto known = in_c_.find(formula.text);
    if (known != in_c_.end()) return known->second;
    std::vector<Sort> sorts;
    sorts.reserve(formula.operands.size());
    for (const Formula& operand : formula.operands) sorts.push_back(in_c(operand));
    const bool is_ours = std::ranges::count(sorts, Sort::Invalid) != 0 || has_keyword(formula);
    return in_c_[formula.text] = is_ours ? Sort::Invalid : in_c(formula, sorts.front(), sorts.back());
  }

  Sort in_c(const Formula& formula, Sort left, Sort right) {
    switch (formula.kind) {
      case Kind::Group:
        return left;
      case Kind::Negation:
        return is_number(left) || left == Sort::Unknown ? left : Sort::Invalid;
      case Kind::Call: {
        Debugger& debugger = context_.debugger;
        const TypePtr result = debugger.may_have_function(std::string(formula.name))
                                   ? debugger.type_of(std::string(formula.text))
                                   : nullptr;
        return result ? sort_of(result) : Sort::Invalid;
      }
      case Kind::Transposed:
        if ((is_tensor(left) || left == Sort::Array) && !member_t(sorts_of(formula.operands.front()).type))
          return Sort::Invalid;
        return sorts_of(formula).in_c;
      case Kind::Subscript:
        return sorts_of(formula).in_c;
      default:
        return of_operator_in_c(formula, left, right);
    }
  }

  static Sort of_operator_in_c(const Formula& binary, Sort left, Sort right) {
    if (binary.name == "@" && right == Sort::Integer) return Sort::Array;  // GDB's.
    if (left == Sort::Tensor || right == Sort::Tensor) return Sort::Invalid;
    if (left == Sort::Unknown || right == Sort::Unknown) return Sort::Unknown;
    if (binary.name == "@") return Sort::Invalid;
    if (is_number(left) && is_number(right)) return of_numbers(binary, left, right);
    if (is_address(left) && is_address(right))
      return binary.name == "-" || binary.is_comparison() ? Sort::Integer : Sort::Invalid;
    if (binary.name == "+" && left == Sort::Integer) std::swap(left, right);
    if ((binary.name != "+" && binary.name != "-") || right != Sort::Integer || !is_address(left))
      return Sort::Invalid;
    return left == Sort::Array ? Sort::Pointer : left;
  }

  const OpenContext& context_;
  std::map<std::string_view, LeafSorts> leaves_;
  std::map<std::string_view, Sort> in_c_;
  std::string advice_;
};

}  // namespace

Plan plan_of(const Operand& operand, const OpenContext& context) {
  refuse_side_effects(program_text(*operand.formula()));
  Planner planner(context);
  if (planner.is_the_debuggers(operand)) return {std::nullopt, planner.advice()};
  Planner::Planned planned = planner.plan(*operand.formula());
  if (!planned.is_ours()) return {std::nullopt, planner.advice()};
  return {std::move(planned.step)};
}

}  // namespace tensorloupe
