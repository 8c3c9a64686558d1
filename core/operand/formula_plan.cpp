#include "core/operand/formula_plan.h"

#include <fmt/core.h>

#include "core/base/text.h"
#include "core/files/checkpoint_files.h"
#include "core/operand/file_operand.h"
#include "core/operand/python_operand.h"

namespace tensorloupe {
namespace {

bool is_address(Sort sort) {
  return sort == Sort::Pointer || sort == Sort::TensorPointer || sort == Sort::Array;
}
bool is_tensor(Sort sort) { return sort == Sort::Tensor || sort == Sort::TensorPointer; }

bool has_keyword(const Expr& call) {
  return std::ranges::count(arguments_of(call), Expr::Kind::Keyword, &Expr::kind) != 0;
}

Sort sort_of_literal(std::string_view text) {
  const std::string word = lowercase(text);
  return word.find_first_of(word.starts_with("0x") ? ".p" : ".e") == std::string::npos ? Sort::Integer
                                                                                       : Sort::Real;
}

Sort of_numbers(const Expr& binary, Sort left, Sort right) {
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
  Planner(const Operand& operand, const OpenContext& context) : operand_(operand), context_(context) {}

  // Whether the debugger makes a tensor of the text. Subscripts that are not C's apply to all before them:
  // `p + n[:4]`.
  bool is_the_debuggers() {
    const AccessPath path = with_subscripts_bound(operand_, context_);
    const Expr& object = *path.object;
    const Sort sort = in_c(object);
    const bool has_shape = operand_.options().shape || !path.subscripts.empty();
    const bool is_valid = sort == Sort::Integer   ? has_shape && operand_.options().dtype
                          : sort == Sort::Pointer ? has_shape
                                                  : sort != Sort::Real && sort != Sort::Invalid;
    if (is_valid && form_of(object) == Form::Binary && object.symbol != "@") advise_on_pointer(object, path);
    return is_valid && sort != Sort::Unknown;
  }

  // What a formula is to us. It is a leaf unless we compute it.
  Step plan(const Expr& formula) {
    Step step{&formula, form_of(formula)};
    if (step.kind == Form::Leaf) return as_leaf(formula);
    if (step.kind == Form::Number) return {&formula, Form::Number, sort_of_literal(formula.text)};
    if (step.kind == Form::Transposed &&
        look_up_name(access_path(formula), operand_.read_options(), context_).is_found)
      return {&formula, Form::Group, Sort::Tensor, {{&formula, Form::Leaf}}};
    for (const Expr& operand : operands_of(formula)) step.operands.push_back(plan(operand));
    const std::optional<Sort> sort = own_sort(step);
    if (!sort) return as_leaf(formula);
    step.sort = *sort;
    return step;
  }

  const std::string& advice() const { return advice_; }

 private:
  const LeafSorts& sorts_of(const Expr& formula) {
    const auto known = leaves_.find(formula.text);
    return known != leaves_.end() ? known->second : leaves_[formula.text] = leaf_sorts(formula, context_);
  }

  // For a node whose operands are none of ours.
  Step as_leaf(const Expr& formula) {
    const Form form = form_of(formula);
    const bool is_path = form == Form::Leaf || form == Form::Transposed || form == Form::Subscript;
    const Sort sort = is_path ? sorts_of(formula).to_us : in_c(formula);
    return {&formula, Form::Leaf, sort == Sort::Invalid ? Sort::Unknown : sort};
  }

  // Absent if the step is the debugger's.
  std::optional<Sort> own_sort(const Step& step) {
    const Expr& formula = *step.formula;
    const Step& first = step.operands.front();
    const Sort last = step.operands.back().sort;
    const bool has_tensor = is_tensor(first.sort) || is_tensor(last);
    const bool are_numbers = is_number(first.sort) && is_number(last);
    switch (step.kind) {
      case Form::Group:
        if (first.kind == Form::Leaf &&
            (form_of(*first.formula) != Form::Leaf || sorts_of(*first.formula).indexes_pointer))
          return std::nullopt;
        return has_tensor ? Sort::Tensor : first.sort;
      case Form::Subscript:
        return first.kind != Form::Leaf && (has_tensor || first.sort == Sort::Array)
                   ? std::optional(Sort::Tensor)
                   : std::nullopt;
      case Form::Transposed:
        return transposed_sort(step, has_tensor || first.sort == Sort::Array);
      case Form::Call:
        if (!are_numbers || formula.symbol == "view" || has_keyword(formula)) return Sort::Tensor;
        if (formula.symbol == "abs") return first.sort;
        return formula.symbol == "sqrt" || formula.symbol == "exp" || formula.symbol == "log"
                   ? std::optional(Sort::Real)
                   : std::nullopt;
      default:
        refuse_bare_pointers(step);
        if (has_tensor || (formula.symbol == "@" && may_be_matrix(step.operands.front()) &&
                           may_be_matrix(step.operands.back())))
          return Sort::Tensor;
        if (are_numbers && formula.symbol != "@") return of_numbers(formula, first.sort, last);
        if ((first.sort == Sort::Array || last == Sort::Array) && advice_.empty())
          advice_ = "an array of C takes [:] for arithmetic on its values, as in x[:] - y[:]";
        return std::nullopt;
    }
  }

  // C has no product of two arrays or structs.
  bool may_be_matrix(const Step& operand) {
    const TypePtr type = operand.kind == Form::Leaf && form_of(*operand.formula) == Form::Leaf
                             ? sorts_of(*operand.formula).type
                             : nullptr;
    return operand.sort == Sort::Array || (type && type->info().kind == TypeKind::Record);
  }

  // Unless C gives the operator a meaning, the user means their values.
  void refuse_bare_pointers(const Step& step) {
    if (step.kind != Form::Binary) return;
    const Step& left = step.operands.front();
    const Step& right = step.operands.back();
    const Expr& formula = *step.formula;
    const bool are_both = left.sort == Sort::Pointer && right.sort == Sort::Pointer;
    if (formula.symbol == "@"
            ? right.sort == Sort::Integer || (left.sort != Sort::Pointer && right.sort != Sort::Pointer)
            : !are_both || in_c(formula) != Sort::Invalid)
      return;
    const auto viewed = [&](const Step& operand, std::string_view shape) {
      return operand.sort == Sort::Pointer ? fmt::format("view({}, shape=[{}])", operand.formula->text,
                                                         formula.symbol == "@" ? shape : "N")
                                           : std::string(operand.formula->text);
    };
    throw Error(ErrorKind::Usage, fmt::format("in {}, a pointer has no shape", formula.text),
                fmt::format("write {} {} {}", viewed(left, "M, K"), formula.symbol, viewed(right, "K, N")));
  }

  std::optional<Sort> transposed_sort(const Step& step, bool is_of_tensor) {
    const Step& owner = step.operands.front();
    const std::optional<Sort> member =
        owner.kind == Form::Leaf ? member_t(sorts_of(*owner.formula).type) : std::nullopt;
    if (!is_of_tensor || (member && !is_number(*member))) return std::nullopt;
    if (member && sorts_of(*owner.formula).type->info().kind != TypeKind::Pointer) {
      throw Error(ErrorKind::Usage,
                  fmt::format("{} could be the transpose or the member", step.formula->text),
                  fmt::format("write transpose({0}), or (&{0})->T for the member", owner.formula->text));
    }
    return Sort::Tensor;
  }

  void advise_on_pointer(const Expr& sum, const AccessPath& path) {
    const bool is_first = in_c(sum.first()) != Sort::Integer;
    const Expr& pointer = is_first ? sum.first() : sum.last();
    if (in_c(pointer) == Sort::TensorPointer && form_of(pointer) == Form::Leaf) {
      advice_ = fmt::format(
          "{0} is a pointer, which this moves; for arithmetic on its values, write {0}[...]", pointer.text);
    } else if (!is_first && !path.subscripts.empty()) {
      advice_ = fmt::format(
          "the brackets apply to the pointer {}; for arithmetic on the values, put the slice first",
          sum.text);
    }
  }

  // What the debugger would make of it.
  Sort in_c(const Expr& formula) {
    if (form_of(formula) == Form::Leaf) return sorts_of(formula).in_c;
    if (form_of(formula) == Form::Number) return sort_of_literal(formula.text);
    const auto known = in_c_.find(formula.text);
    if (known != in_c_.end()) return known->second;
    const std::span operands = operands_of(formula);
    const Sort left = in_c(operands.front());
    const Sort right = in_c(operands.back());
    const bool is_ours = left == Sort::Invalid || right == Sort::Invalid || has_keyword(formula);
    return in_c_[formula.text] = is_ours ? Sort::Invalid : in_c(formula, left, right);
  }

  Sort in_c(const Expr& formula, Sort left, Sort right) {
    switch (form_of(formula)) {
      case Form::Group:
        return left;
      case Form::Negation:
        return is_number(left) || left == Sort::Unknown ? left : Sort::Invalid;
      case Form::Call: {
        Debugger& debugger = context_.debugger;
        const TypePtr result = debugger.may_have_function(std::string(formula.symbol))
                                   ? debugger.type_of(std::string(formula.text))
                                   : nullptr;
        return result ? sort_of(result) : Sort::Invalid;
      }
      case Form::Transposed:
        if ((is_tensor(left) || left == Sort::Array) && !member_t(sorts_of(formula.first()).type))
          return Sort::Invalid;
        return sorts_of(formula).in_c;
      case Form::Subscript:
        return sorts_of(formula).in_c;
      default:
        return of_operator_in_c(formula, left, right);
    }
  }

  static Sort of_operator_in_c(const Expr& binary, Sort left, Sort right) {
    if (binary.symbol == "@" && right == Sort::Integer) return Sort::Array;  // GDB's.
    if (left == Sort::Tensor || right == Sort::Tensor) return Sort::Invalid;
    if (left == Sort::Unknown || right == Sort::Unknown) return Sort::Unknown;
    if (binary.symbol == "@") return Sort::Invalid;
    if (is_number(left) && is_number(right)) return of_numbers(binary, left, right);
    if (is_address(left) && is_address(right))
      return binary.symbol == "-" || binary.is_comparison() ? Sort::Integer : Sort::Invalid;
    if (binary.symbol == "+" && left == Sort::Integer) std::swap(left, right);
    if ((binary.symbol != "+" && binary.symbol != "-") || right != Sort::Integer || !is_address(left))
      return Sort::Invalid;
    return left == Sort::Array ? Sort::Pointer : left;
  }

  const Operand& operand_;
  const OpenContext& context_;
  std::map<std::string_view, LeafSorts> leaves_;
  std::map<std::string_view, Sort> in_c_;
  std::string advice_;
};

}  // namespace

NameLookup look_up_name(const AccessPath& path, ReadOptions options, const OpenContext& context) {
  try {
    if (path.source == AccessPath::Source::File) {
      const Location location = location_of(path);
      context.on_file(location.path);
      // Text is parsed whole to be listed.
      std::error_code ignored;
      const std::vector<const Format*> formats = formats_of(location.path);
      if (!location.entry && formats.size() == 1 && !formats.front()->is_archive &&
          std::filesystem::is_regular_file(location.path, ignored))
        return {true};
      Job job = context.job();
      read_for_entry(location, options, job).entry(location.entry);
      return {true};
    }
    if (path.source != AccessPath::Source::Python || !path.object->is_plain) return {};
    const Evaluator::InPython names = context.names_for(path);
    python_object(*path.object, context.evaluator);
    return {true};
  } catch (const Error& error) {
    return {false, error};
  }
}

Plan plan_of(const Operand& operand, const OpenContext& context) {
  refuse_side_effects(program_text(operand.tree()));
  Planner planner(operand, context);
  if (planner.is_the_debuggers()) return {std::nullopt, planner.advice()};
  Step root = planner.plan(operand.tree());
  if (root.kind == Form::Leaf || root.sort != Sort::Tensor) return {std::nullopt, planner.advice()};
  return {std::move(root)};
}

}  // namespace tensorloupe
