#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/address.h"

// The quotes, brackets and prefixes of a command line. The results point into the argument.
namespace tensorloupe {

// If a bracket opens at `at`, the position after its partner; else after the token or the blank there.
// Throws if there is no partner, or if a bracket closes at `at`.
std::size_t skip_group(std::string_view text, std::size_t at);

// Cuts at each `separator` outside brackets and quotes, and trims the parts.
std::vector<std::string_view> split_outside_groups(std::string_view text, char separator);

// Throws unless every bracket and quote has its partner.
void require_pairs(std::string_view text);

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

}  // namespace tensorloupe
