#include "core/commands/command.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/commands/resolve.h"

namespace tensorloupe {
namespace {

std::string two_columns(const std::vector<std::pair<std::string, std::string_view>>& rows) {
  std::size_t width = 0;
  for (const auto& row : rows) width = std::max(width, row.first.size());
  std::string text;
  for (const auto& [left, right] : rows) text += fmt::format("  {:<{}}  {}\n", left, width, right);
  return text;
}

}  // namespace

const std::vector<Command>& all_commands() {
  static const std::vector<Command> commands{print_command(), stats_command(), view_command(),
                                             config_command()};
  return commands;
}

const Command& command_named(std::string_view name) {
  const auto found = std::ranges::find(all_commands(), name, &Command::name);
  if (found == all_commands().end())
    throw Error(ErrorKind::Usage, fmt::format("unknown command '{}'", name), "");
  return *found;
}

std::vector<Option> Command::options() const {
  std::vector<Option> all = own_options;
  if (takes_tensor) all.insert(all.end(), view_options().begin(), view_options().end());
  return all;
}

std::string Command::help() const {
  std::vector<std::pair<std::string, std::string_view>> rows;
  rows.reserve(examples.size());
  for (const Example& example : examples)
    rows.emplace_back(fmt::format("{} {}", name, example.arguments), example.meaning);
  std::string text = fmt::format("Usage: {} {}\n\nExamples:\n{}", name, usage, two_columns(rows));

  rows.clear();
  for (const Option& option : options())
    rows.emplace_back(fmt::format("--{} {}", option.name, option.placeholder), option.help);
  if (!rows.empty()) text += "\nOptions:\n" + two_columns(rows);
  return text + "\n" + notes;
}

}  // namespace tensorloupe
