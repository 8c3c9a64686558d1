#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/address.h"

// Just enough of C's syntax to find the parts of an expression. The results point into the argument.
namespace tensorloupe {

// If a bracket or a quote opens at `at`, the position after its partner; else `at` + 1.
// Throws if there is no partner, or if a bracket closes at `at`.
std::size_t skip_group(std::string_view text, std::size_t at);

// Cuts at each `separator` outside brackets and quotes, and trims the parts.
std::vector<std::string_view> split_outside_groups(std::string_view text, char separator);

// Throws on assignment, ++ and --.
void refuse_side_effects(std::string_view expression);

bool is_identifier(std::string_view text);

// The text between double quotes, if those enclose all of it; else the text as it is.
std::string unquoted(std::string_view value);
std::string quoted_value(std::string_view text);

// For a value that is no expression, which people quote as they would for a shell.
std::string_view without_single_quotes(std::string_view value);

// What follows "file:", if the text starts with that.
std::optional<std::string_view> file_part(std::string_view text);

// What follows "py:", if the text starts with that.
std::optional<std::string_view> python_part(std::string_view text);

// The whole of `text` as a decimal or hexadecimal number.
std::optional<Address> parse_address(std::string_view text);

struct Postfix {
  enum class Kind : std::uint8_t { Dot, Arrow, Subscript };
  Kind kind;
  std::string_view operand;  // The member's name, or what is between the brackets.
  std::string_view so_far;   // The expression from its head up to and with this operator.

  // Of a subscript: its items, each cut at its colons. `[0, 2:8]` has {{"0"}, {"2", "8"}}.
  std::vector<std::vector<std::string_view>> items;

  // As opposed to a slice, or several indices.
  bool is_single_index() const {
    return items.size() == 1 && items[0].size() == 1 && operand != "..." && operand != "None";
  }
};

// `*model.layers[i].w[0, :]` has the prefix '*', the head `model`, a path of three operators, and one
// trailing subscript. A head that is no name and not in parentheses takes all but the trailing subscripts.
struct Expression {
  enum class Source : std::uint8_t { Program, Address, Named, File, Python };

  char prefix = 0;  // '*', '&' or none.
  std::string_view head;
  std::vector<Postfix> path;
  std::vector<Postfix> subscripts;
  bool is_plain = false;            // The head is a name or is in parentheses.
  Source source = Source::Program;  // By how the head starts: 0x…, @, file: or py:.
};

Expression parse_expression(std::string_view text);

// The length of the text if it ends with no subscript.
std::size_t start_of_trailing_subscripts(std::string_view text);

// One pair of brackets.
Postfix parse_subscript(std::string_view text);

}  // namespace tensorloupe
