#include "core/syntax/syntax.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/syntax/lexer.h"

namespace tensorloupe {
namespace {

constexpr std::string_view kOpeners = "([{";
constexpr std::string_view kClosers = ")]}";

Error unmatched(char c) {
  return {ErrorKind::Usage, fmt::format("unmatched {} in the command", c), "balance the brackets and quotes"};
}

void require_partner(std::string_view token) {
  if (token == "'" || token == "\"") throw unmatched(token[0]);
}

}  // namespace

std::size_t skip_group(std::string_view text, std::size_t at) {
  if (trim(text.substr(at, 1)).empty()) return at + 1;
  Lexer lexer(text.substr(at));
  std::string open;
  do {
    const std::string_view token = lexer.next().text;
    if (token.empty()) throw unmatched(open.back());
    require_partner(token);
    if (kOpeners.find(token[0]) != std::string_view::npos) {
      open += token[0];
    } else if (const std::size_t kind = kClosers.find(token[0]); kind != std::string_view::npos) {
      if (!open.ends_with(kOpeners[kind])) throw unmatched(token[0]);
      open.pop_back();
    }
  } while (!open.empty());
  return lexer.since(text).size();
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

void require_pairs(std::string_view text) {
  for (std::size_t at = 0; at < text.size();) at = skip_group(text, at);
}

void refuse_side_effects(std::string_view expression) {
  constexpr auto kWriting = std::to_array<std::string_view>({"=", "++", "--", "and_eq", "or_eq", "xor_eq"});
  for (Lexer lexer(expression); lexer.peek().kind != Token::Kind::End; lexer.next()) {
    const std::string_view token = lexer.peek().text;
    require_partner(token);
    if (std::ranges::count(kWriting, token) != 0) {
      throw Error(ErrorKind::Usage, fmt::format("'{}' would change the program", expression),
                  "assignment, ++ and -- are not allowed here");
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
  return !text.empty() && std::ranges::all_of(text, is_word_character) &&
         (text.front() < '0' || text.front() > '9');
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

}  // namespace tensorloupe
