#pragma once

#include <cstdint>
#include <string_view>

namespace tensorloupe {

struct Token {
  // A word may have `$` in it. Any character that is nothing else is a symbol, even a quote with no partner.
  enum class Kind : std::uint8_t { End, Word, Number, Quoted, Symbol };
  Kind kind = Kind::End;
  std::string_view text;
};

// Cuts a text into C's tokens, which point into it. It is cheap to copy, for looking ahead.
class Lexer {
 public:
  explicit Lexer(std::string_view text) : rest_(text) { advance(0); }

  const Token& peek() const { return token_; }
  Token next();

  // From the next token on.
  std::string_view rest() const { return rest_; }

  // What has been taken since `rest` returned `start`.
  std::string_view since(std::string_view start) const;

  // Only the parser knows where these can stand. So they ignore the next token, and read its characters.
  bool take(std::string_view characters);
  std::string_view take_word();
  bool take_template_arguments(std::string_view excluded);  // With none of those characters.

  // A file's path, which only a blank, a comma or a parenthesis ends. Subscripts and .T at its end are left.
  std::string_view take_path();

 private:
  std::string_view advance(std::size_t length);

  std::string_view rest_;
  const char* end_of_last_ = nullptr;
  Token token_;
};

}  // namespace tensorloupe
