#include "core/syntax/syntax.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "core/base/error.h"
#include "core/base/text.h"

namespace tensorloupe {
namespace {

constexpr std::string_view kOpeners = "([{";
constexpr std::string_view kClosers = ")]}";

Error unmatched(char c) {
  return {ErrorKind::Usage, fmt::format("unmatched {} in the command", c), "balance the brackets and quotes"};
}

// The apostrophe in 1'000 opens nothing.
bool opens_quote(std::string_view text, std::size_t at) {
  if (text[at] != '\'') return text[at] == '"';
  std::size_t start = at;
  while (start > 0 && (is_word_character(text[start - 1]) || text[start - 1] == '\'')) --start;
  return text[start] < '0' || text[start] > '9';
}

std::size_t skip_quote(std::string_view text, std::size_t open) {
  for (std::size_t at = open + 1; at < text.size(); at += text[at] == '\\' ? 2 : 1) {
    if (text[at] == text[open]) return at + 1;
  }
  throw unmatched(text[open]);
}

std::size_t skip_blanks(std::string_view text, std::size_t at) {
  return std::min(text.find_first_not_of(" \t", at), text.size());
}

std::size_t skip_word(std::string_view text, std::size_t at) {
  while (at < text.size() && is_word_character(text[at])) ++at;
  return at;
}

// A group in parentheses, or a name such as `x`, `ns::x`, `$x`, `@x` or `py:x`. 0 if there is neither.
std::size_t skip_head(std::string_view text) {
  if (const auto object = python_part(text)) {
    const std::size_t length = object->starts_with('(')
                                   ? skip_group(*object, 0)
                                   : skip_word(*object, object->starts_with('$') ? 1 : 0);
    return text.size() - object->size() + length;
  }
  if (text.starts_with('(')) return skip_group(text, 0);
  std::size_t at = skip_word(text, text.starts_with('$') || text.starts_with('@') ? 1 : 0);
  if (at > 0 && text.front() >= '0' && text.front() <= '9') return 0;
  while (text.substr(at).starts_with("::")) at = skip_word(text, at + 2);
  return at;
}

// False if something other than postfix operators follows `at`.
bool parse_postfixes(std::string_view text, std::size_t at, std::vector<Postfix>& postfixes) {
  while ((at = skip_blanks(text, at)) < text.size()) {
    if (text[at] == '[') {
      const std::size_t end = skip_group(text, at);
      Postfix subscript{Postfix::Kind::Subscript, trim(text.substr(at + 1, end - at - 2)),
                        text.substr(0, end)};
      for (const std::string_view item : split_outside_groups(subscript.operand, ','))
        subscript.items.push_back(split_outside_groups(item, ':'));
      postfixes.push_back(std::move(subscript));
      at = end;
      continue;
    }
    const bool is_arrow = text.substr(at).starts_with("->");
    if (!is_arrow && text[at] != '.') return false;
    const std::size_t start = skip_blanks(text, at + (is_arrow ? 2 : 1));
    at = skip_word(text, start);
    const std::string_view name = text.substr(start, at - start);
    if (!is_identifier(name)) return false;
    postfixes.push_back({is_arrow ? Postfix::Kind::Arrow : Postfix::Kind::Dot, name, text.substr(0, at)});
  }
  return true;
}

Expression::Source source_of(std::string_view head) {
  if (head.starts_with('@')) return Expression::Source::Named;
  if (python_part(head)) return Expression::Source::Python;
  return parse_address(head) ? Expression::Source::Address : Expression::Source::Program;
}

// The same for a path, in which quotes and brackets need not pair.
std::size_t end_of_path(std::string_view text) {
  std::size_t end = text.size();
  int depth = 0;
  for (std::size_t at = end; at-- > 0;) {
    if (depth == 0 && text[at] != ']') break;
    depth += text[at] == ']' ? 1 : text[at] == '[' ? -1 : 0;
    if (depth == 0) end = at;
  }
  return end;
}

}  // namespace

std::size_t skip_group(std::string_view text, std::size_t at) {
  std::string open;
  do {
    const char c = text[at];
    if (kOpeners.find(c) != std::string_view::npos) {
      open += c;
    } else if (const std::size_t kind = kClosers.find(c); kind != std::string_view::npos) {
      if (open.empty() || open.back() != kOpeners[kind]) throw unmatched(c);
      open.pop_back();
    }
    at = opens_quote(text, at) ? skip_quote(text, at) : at + 1;
  } while (!open.empty() && at < text.size());
  if (!open.empty()) throw unmatched(open.back());
  return at;
}

std::vector<std::string_view> split_outside_groups(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  std::size_t start = 0;
  for (std::size_t at = 0; at < text.size(); at = skip_group(text, at)) {
    if (text[at] != separator) continue;
    parts.push_back(trim(text.substr(start, at - start)));
    start = at + 1;
  }
  parts.push_back(trim(text.substr(start)));
  return parts;
}

void refuse_side_effects(std::string_view expression) {
  constexpr auto kWriting = std::to_array<std::string_view>({"++", "--", "<<=", ">>=", "="});
  constexpr auto kWritingWords = std::to_array<std::string_view>({"and_eq", "or_eq", "xor_eq"});
  constexpr auto kHarmless = std::to_array<std::string_view>({"==", "!=", "<=", ">="});
  for (std::size_t at = 0; at < expression.size();) {
    const auto is_here = [&](std::string_view token) { return expression.substr(at).starts_with(token); };
    const bool starts_word = at == 0 || !is_word_character(expression[at - 1]);
    const std::string_view word = expression.substr(at, starts_word ? skip_word(expression, at) - at : 0);
    if (opens_quote(expression, at)) {
      at = skip_quote(expression, at);
    } else if (std::ranges::any_of(kHarmless, is_here)) {
      at += 2;
    } else if (std::ranges::any_of(kWriting, is_here) || std::ranges::count(kWritingWords, word) != 0) {
      throw Error(ErrorKind::Usage, fmt::format("'{}' would change the program", expression),
                  "assignment, ++ and -- are not allowed here");
    } else {
      ++at;
    }
  }
}

std::string unquoted(std::string_view value) {
  if (!value.starts_with('"') || skip_group(value, 0) != value.size()) return std::string(value);
  std::string text;
  for (std::size_t at = 1; at + 1 < value.size(); ++at) {
    if (value[at] == '\\' && (value[at + 1] == '"' || value[at + 1] == '\\')) ++at;
    text += value[at];
  }
  return text;
}

std::string quoted_value(std::string_view text) {
  std::string value = "\"";
  for (const char c : text) value.append(c == '"' || c == '\\' ? 1 : 0, '\\') += c;
  return value + "\"";
}

std::string_view without_single_quotes(std::string_view value) {
  return value.size() >= 2 && value.starts_with('\'') && value.ends_with('\'')
             ? value.substr(1, value.size() - 2)
             : value;
}

bool is_identifier(std::string_view text) {
  return !text.empty() && skip_word(text, 0) == text.size() && (text.front() < '0' || text.front() > '9');
}

std::optional<std::string_view> file_part(std::string_view text) {
  return text.starts_with("file:") && !text.starts_with("file::") ? std::optional(text.substr(5))
                                                                  : std::nullopt;
}

std::optional<std::string_view> python_part(std::string_view text) {
  return text.starts_with("py:") && !text.starts_with("py::") ? std::optional(text.substr(3)) : std::nullopt;
}

std::optional<Address> parse_address(std::string_view text) {
  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  text.remove_prefix(is_hex ? 2 : 0);
  Address address;
  const auto [stop, failure] =
      std::from_chars(text.data(), text.data() + text.size(), address.value, is_hex ? 16 : 10);
  return failure == std::errc() && stop == text.data() + text.size() ? std::optional(address) : std::nullopt;
}

std::size_t start_of_trailing_subscripts(std::string_view text) {
  std::size_t start = 0;
  for (std::size_t at = 0; (at = skip_blanks(text, at)) < text.size();) {
    const bool is_subscript = text[at] == '[';
    at = skip_group(text, at);
    if (!is_subscript) start = at;
  }
  return start;
}

Postfix parse_subscript(std::string_view text) {
  std::vector<Postfix> postfixes;
  parse_postfixes(text, 0, postfixes);
  return postfixes.at(0);
}

Expression parse_expression(std::string_view text) {
  using Source = Expression::Source;
  text = trim(text);
  if (file_part(text)) {
    Expression file{.head = trim(text.substr(0, end_of_path(text))), .source = Source::File};
    parse_postfixes(text, file.head.size(), file.subscripts);
    return file;
  }
  Expression plain{.prefix = text.starts_with('*') || text.starts_with('&') ? text.front() : '\0',
                   .is_plain = true};
  const std::string_view body = trim(text.substr(plain.prefix != 0 ? 1 : 0));
  plain.head = body.substr(0, skip_head(body));
  if (!plain.head.empty() && parse_postfixes(body, plain.head.size(), plain.path)) {
    while (!plain.path.empty() && plain.path.back().kind == Postfix::Kind::Subscript) {
      plain.subscripts.insert(plain.subscripts.begin(), plain.path.back());
      plain.path.pop_back();
    }
    plain.source = source_of(plain.head);
    return plain;
  }
  Expression other{.head = text.substr(0, start_of_trailing_subscripts(text))};
  if (other.head.empty())
    throw Error(ErrorKind::Usage, fmt::format("'{}' names nothing", text), "give an expression");
  parse_postfixes(text, other.head.size(), other.subscripts);
  other.source = source_of(other.head);
  return other;
}

}  // namespace tensorloupe
