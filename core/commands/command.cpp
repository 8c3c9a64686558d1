#include "core/commands/command.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/commands/shared_options.h"
#include "core/commands/styles.h"

namespace tensorloupe {

const std::vector<Command>& all_commands() {
  static const std::vector<Command> commands{
      print_command(),  stats_command(), view_command(),  list_command(),  show_command(),
      viewer_command(), save_command(),  load_command(),  diff_command(),  hunt_command(),
      break_command(),  watch_command(), trace_command(), config_command()};
  return commands;
}

const Command& command_named(std::string_view name) {
  if (static const Command open = open_command(); name == open.name) return open;
  const auto found = std::ranges::find(all_commands(), name, &Command::name);
  if (found == all_commands().end())
    throw Error(ErrorKind::Usage, fmt::format("unknown command '{}'", name), "");
  return *found;
}

std::string output_of(const Command& command, Arguments& arguments, CommandContext& context) {
  const std::optional<std::string> styled = styled_output(command, arguments, context);
  return styled ? *styled : command.run(arguments, context);
}

std::vector<Option> Command::options() const {
  std::vector<Option> all = own_options;
  if (takes_tensor) all.insert(all.end(), view_options().begin(), view_options().end());
  return all;
}

// LLDB rewraps help at 80 columns, so every line stays under that.
std::string Command::help() const {
  std::string text = fmt::format("Usage: {} {}\n\nExamples:\n", name, usage);
  for (const Example& example : examples) {
    text +=
        fmt::format("  {}\n      {}\n", trim(fmt::format("{} {}", name, example.arguments)), example.meaning);
  }
  if (!options().empty()) text += "\nOptions:\n";
  for (const Option& option : options()) {
    text +=
        fmt::format("  {:<16} {}\n", fmt::format("--{} {}", option.name, option.placeholder), option.help);
  }
  return text + "\n" + notes;
}

}  // namespace tensorloupe
