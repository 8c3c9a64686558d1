#pragma once

#include "core/commands/command.h"

// The looks that --style names: each is that of one library's own dump routine, and works on any tensor.
namespace tensorloupe {

// The names that serve for `use`, starting with that of the command's own look.
std::vector<std::string> style_names(Style::Render Style::* use);

// For the help of --style; and the names of those that heed an option.
std::string_view style_help(Style::Render Style::* use);
std::string styles_that_heed(std::string_view option);

// The output in the style that --style names. Absent if the command is to use its own look.
std::optional<std::string> styled_output(const Command& command, const Arguments& arguments,
                                         Context& context);

}  // namespace tensorloupe
