#include "core/syntax/lexer.h"

#include <algorithm>
#include <array>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/syntax/syntax.h"

namespace tensorloupe {
namespace {

bool has_digit_at(std::string_view text, std::size_t at) {
  return at < text.size() && text[at] >= '0' && text[at] <= '9';
}

std::size_t word_length(std::string_view text) {
  return std::ranges::find_if(text, [](char c) { return !is_word_character(c) && c != '$'; }) - text.begin();
}

std::size_t number_length(std::string_view text) {
  const std::string_view exponents = text.starts_with("0x") || text.starts_with("0X") ? "pP" : "eE";
  std::size_t at = 1;
  for (; at < text.size(); ++at) {
    const char c = text[at];
    const bool is_sign = (c == '+' || c == '-') && exponents.find(text[at - 1]) != std::string_view::npos;
    if (!is_word_character(c) && c != '.' && c != '\'' && !is_sign) break;
  }
  return at;
}

Token first_token(std::string_view text) {
  using enum Token::Kind;
  constexpr auto kPairs = std::to_array<std::string_view>(
      {"->", "::", "==", "!=", "<=", ">=", "<<", ">>", "&&", "||", "//", "++", "--"});
  if (text.empty()) return {End, text};
  if (has_digit_at(text, text[0] == '.' ? 1 : 0)) return {Number, text.substr(0, number_length(text))};
  if (const std::size_t length = word_length(text); length != 0) return {Word, text.substr(0, length)};
  if (text[0] == '"' || text[0] == '\'') {
    for (std::size_t at = 1; at < text.size(); at += text[at] == '\\' ? 2 : 1) {
      if (text[at] == text[0]) return {Quoted, text.substr(0, at + 1)};
    }
  }
  return {Symbol, text.substr(0, std::ranges::count(kPairs, text.substr(0, 2)) != 0 ? 2 : 1)};
}

// It looks from the end, since the quotes and brackets of a path need not pair.
std::string_view without_subscripts(std::string_view path) {
  std::size_t end = path.size();
  int depth = 0;
  for (std::size_t at = end; at-- > 0;) {
    if (depth == 0 && path[at] != ']') break;
    depth += path[at] == ']' ? 1 : path[at] == '[' ? -1 : 0;
    if (depth == 0) end = at;
  }
  return path.substr(0, end);
}

}  // namespace

std::string_view Lexer::advance(std::size_t length) {
  const std::string_view taken = rest_.substr(0, length);
  if (length != 0 || end_of_last_ == nullptr) {
    end_of_last_ = std::to_address(taken.end());
    rest_ = trim(rest_.substr(length));
    token_ = first_token(rest_);
  }
  return taken;
}

Token Lexer::next() {
  const Token token = token_;
  advance(token.text.size());
  return token;
}

std::string_view Lexer::since(std::string_view start) const {
  const char* const first = start.data();
  return {first, std::max(end_of_last_, first)};
}

bool Lexer::take(std::string_view characters) {
  return rest_.starts_with(characters) && !advance(characters.size()).empty();
}

std::string_view Lexer::take_word() { return advance(word_length(rest_)); }

bool Lexer::take_template_arguments(std::string_view excluded) {
  constexpr int kMaxOpen = 16;  // Or else a chain of comparisons would take quadratic time.
  if (token_.text != "<") return false;
  int open = 0;
  int brackets = 0;
  for (std::size_t at = 0; at < rest_.size() && open <= kMaxOpen && brackets >= 0; ++at) {
    const char c = rest_[at];
    if (excluded.find(c) != std::string_view::npos) break;
    brackets += c == '(' || c == '[' ? 1 : c == ')' || c == ']' ? -1 : 0;
    open += c == '<' ? 1 : c == '>' ? -1 : 0;
    if (open == 0) return brackets == 0 && take(rest_.substr(0, at + 1));
  }
  return false;
}

std::string_view Lexer::take_path() {
  const std::string_view text = without_subscripts(rest_);
  std::size_t end = 0;
  for (bool pairs = true; end < text.size() && std::string_view(" \t,()").find(text[end]) == text.npos;) {
    const bool opens = pairs && (text[end] == '"' || text[end] == '[');
    if (opens) pairs = attempt([&] { end = skip_group(text, end); });
    if (!opens) ++end;
  }
  std::string_view path = text.substr(0, end);
  path = path.substr(0, path.find(".T["));
  while (path.ends_with(".T")) path.remove_suffix(2);
  return advance(without_subscripts(path).size());
}

}  // namespace tensorloupe
