#include "core/adapters/own_types/terms.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/adapters/kit/fields.h"
#include "core/base/text.h"
#include "core/syntax/integer_expression.h"
#include "core/syntax/syntax.h"
#include "core/target/variables.h"
#include "core/tensor/slice.h"

namespace tensorloupe {
namespace {

constexpr std::string_view kOuter = "$outer";
constexpr std::string_view kFrame = "$frame";
constexpr std::string_view kItem = "$i";
constexpr std::size_t kLongestTerm = 1024;
constexpr std::size_t kMaxOpenNames = 16;

Expr parse_term(std::string_view text) { return parse_expression(text, Grammar::Integer); }

const Expr& without_parentheses(const Expr& operand) {
  return operand.kind == Expr::Kind::Group ? operand.first()
                                           : operand;  // NOLINT(bugprone-return-const-ref-*)
}

bool is_term(const Expr& term, int depth);

bool is_path(const Expr& node, int depth = 0) {
  if (!node.is_step()) return is_identifier(node.text);
  const Expr& owner = node.first();
  const std::string_view step = node.text.substr(owner.text.size());
  if (step.starts_with('['))
    return is_path(owner, depth) && node.children.size() == 2 && is_term(node.last(), depth + 1);
  if (step.find_first_of(" \t") != std::string_view::npos) return false;
  if (owner.text == kFrame && node.symbol.find("::") != std::string_view::npos) return !node.is_foreign;
  return is_identifier(node.symbol) &&
         (owner.text == kOuter || owner.text == kFrame || is_path(owner, depth));
}

bool is_term(const Expr& term, int depth) {
  constexpr int kMaxDepth = 8;
  const auto is_operand = [&](const Expr& operand) {
    const Expr& inner = without_parentheses(operand);
    return inner.text == kItem || argument_number(inner.text) || is_path(inner, depth);
  };
  return parse_integer(term.text) || (depth <= kMaxDepth && is_integer_arithmetic(term, is_operand));
}

}  // namespace

bool is_path(std::string_view text) { return is_path(parse_term(text)); }

void check_term(std::string_view text) {
  if (text.size() <= kLongestTerm) refuse_side_effects(text);
  if (text.size() > kLongestTerm || !is_term(parse_term(text), 0)) {
    throw Error(ErrorKind::Usage, fmt::format("'{}' is no path of members, nor arithmetic on such", text),
                "write one like dims[0] or 2 * $outer.config.dim, with no calls");
  }
}

std::optional<std::int64_t> argument_number(std::string_view term) {
  return term.starts_with('$') && term.size() <= 3 && term.find('-') == std::string_view::npos
             ? parse_integer(term.substr(1))
             : std::nullopt;
}

std::optional<Row> data_in(const Value& holder) {
  if (holder.info().kind == TypeKind::Pointer)
    return Row{Value(holder.type()->target(), holder.scope(), holder.pointer())};
  if (is_wrapper(holder.type())) {
    const Value target = behind(holder);
    return has_adapter(target.type()) ? row_of(target) : Row{target};
  }
  return row_of(holder);
}

Error Terms::mismatch(const std::string& what) const {
  return {ErrorKind::Unsupported, fmt::format("{} does not fit {}: {}", object_.info().name, source_, what),
          "correct that description"};
}

// In its own definition, a name is the member.
template <class Read>
auto Terms::defined(std::string_view name, const Read& read) {
  if (open_names_.size() == kMaxOpenNames)
    throw mismatch(fmt::format("more than {} names are defined by each other", kMaxOpenNames));
  const auto let = lets_.find(name);
  open_names_.push_back(let->first);
  auto result = read(let->second);
  open_names_.pop_back();
  return result;
}

Value Terms::member(const Value& owner, std::string_view name) const {
  std::optional<Value> found = owner.defined().find_member(name);
  if (!found && (owner.info().kind == TypeKind::Pointer || is_wrapper(owner.type())))
    found = behind(owner).find_member(name);
  if (!found) throw mismatch(fmt::format("{} has no member {}", owner.info().name, name));
  return found->without_reference();
}

Value Terms::outer_member(std::string_view name) {
  constexpr int kMaxLevels = 64;
  Value inner = object_;
  for (int level = 0; level < kMaxLevels; ++level) {
    if (!inner.scope().enclosing) inner = with_enclosing_objects(inner).value_or(inner);
    if (!inner.scope().enclosing) break;
    if (level == 0) object_ = inner;
    inner = Value(*inner.scope().enclosing);
    if (const std::optional<Value> found = inner.find_member(name)) return found->without_reference();
  }
  throw Error(ErrorKind::Unsupported,
              fmt::format("{} needs {}.{}, and no object around this {} is known to have it", source_, kOuter,
                          name, object_.info().name),
              "name it through its owner, or select a frame that has the owner");
}

Value Terms::frame_variable(const std::string& name) const {
  const Scope& scope = object_.scope();
  try {
    if (scope.debugger != nullptr) return value_of(scope.debugger->evaluate(name), scope);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Evaluation) throw error.within(name);
  }
  throw Error(ErrorKind::Unsupported,
              fmt::format("{} needs the variable {}, which is not in scope", source_, name),
              "select a frame that has it");
}

Value Terms::named(std::string_view name) {
  if (!lets_.contains(name) || std::ranges::count(open_names_, name) != 0) return member(object_, name);
  if (const auto known = values_.find(name); known != values_.end()) return known->second;
  const Value value = defined(name, [&](const std::string& text) {
    if (!is_path(text)) throw mismatch(fmt::format("{} is a number, and no path", name));
    return follow(text);
  });
  return values_.emplace(name, value).first->second;
}

Value Terms::value_at(const Expr& step, std::string_view whole) {
  if (!step.is_step()) return named(step.text);
  if (step.first().text == kOuter) return outer_member(step.symbol);
  if (step.first().text == kFrame) return frame_variable(std::string(step.symbol));
  const Value owner = value_at(step.first(), whole);
  if (step.kind != Expr::Kind::Subscript) return member(owner, step.symbol);
  const std::optional<Row> row = row_of(owner);
  if (!row) throw mismatch(owner.info().name + " has no elements");
  std::int64_t index = number(step.last());
  if (row->length) index = checked_index(index, *row->length, std::string(whole));
  return row->first.part(row->first.type(),
                         checked_multiply(index, size_of(row->first.type(), owner.program()->machine())));
}

Value Terms::follow(const Expr& path) {
  if (!is_path(path)) throw mismatch(fmt::format("{} is no path", path.text));
  return value_at(path, path.text);
}

Value Terms::follow(std::string_view path) { return follow(parse_term(path)); }

std::int64_t Terms::operand(const Expr& node) {
  const std::string_view text = node.text;
  if (const auto position = argument_number(text)) return required_integer_argument(object_, *position);
  if (text == kItem && !item_) throw mismatch("$i needs a count");
  if (text == kItem) return item_.value_or(0);
  if (const auto known = numbers_.find(text); known != numbers_.end()) return known->second;
  if (!lets_.contains(text) || std::ranges::count(open_names_, text) != 0) return follow(node).integer();
  const std::int64_t value = defined(text, [&](const std::string& term) { return number(term); });
  return numbers_[std::string(text)] = value;
}

std::int64_t Terms::number(const Expr& term) {
  if (const auto literal = parse_integer(term.text)) return *literal;
  const std::optional<Integer> result = evaluate_integer(
      term, Dialect::C, [&](const Expr& node) { return Integer{operand(without_parentheses(node)), 64}; });
  if (result && result->fits_int64()) return static_cast<std::int64_t>(result->value);
  throw invalid_object(object_, fmt::format("{} would overflow", term.text));
}

std::int64_t Terms::number(std::string_view term) { return number(parse_term(term)); }

bool Terms::leads_to_value(std::string_view term) const {
  const auto let = lets_.find(term);
  return is_path(let != lets_.end() ? let->second : term);
}

Shape Terms::numbers(const TensorDescription::Numbers& terms, std::optional<std::int64_t> rank) {
  Shape found;
  if (const auto* list = std::get_if<std::vector<std::string>>(&terms)) {
    for (const std::string& term : *list) found.push_back(number(term));
    return found;
  }
  const auto& path = std::get<std::string>(terms);
  if (!leads_to_value(path)) return {number(path)};
  const Value holder = follow(path);
  if (holder.info().kind == TypeKind::Signed || holder.info().kind == TypeKind::Unsigned)
    return {holder.integer()};
  if (rank == 0) return {};
  const std::optional<Row> row = data_in(holder);
  if (!row || (!rank && !row->length)) throw mismatch(path + (row ? " needs a rank" : " holds no numbers"));
  if (rank && row->length && *rank > *row->length)
    throw invalid_object(object_, fmt::format("its rank would be {}", *rank));
  return read_shape(object_, row->first, rank.value_or(row->length.value_or(0)));
}

}  // namespace tensorloupe
