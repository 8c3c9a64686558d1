#pragma once

#include "core/adapters/style.h"
#include "core/commands/arguments.h"
#include "core/probes/probes.h"
#include "core/session/context.h"

namespace tensorloupe {

namespace viewer {
class Viewer;
}

// What one command works with.
struct CommandContext : Context {
  Probes& probes;
  std::shared_ptr<viewer::Viewer>* viewer = nullptr;  // Where a debugger keeps its own.
};

// The help, the completions and the parser all come from this description.
struct Command {
  struct Example {
    std::string_view arguments;
    std::string_view meaning;
  };

  std::string_view name;
  std::string_view brief;
  std::string_view usage;
  std::vector<Example> examples;
  std::vector<Option> own_options;
  bool takes_tensor = true;  // And with it the view options.
  std::string notes;
  Style::Render Style::* style_use = nullptr;  // Set if it takes --style.

  // Returns the output, in whole lines, or throws.
  std::string (*run)(Arguments& arguments, CommandContext& context) = nullptr;

  std::vector<Option> options() const;
  std::string help() const;  // What follows `brief`.
};

// One function and one file for each command. command.cpp lists them.
Command print_command();
Command stats_command();
Command view_command();
Command list_command();
Command show_command();
Command viewer_command();
Command save_command();
Command load_command();
Command diff_command();
Command hunt_command();
Command break_command();
Command watch_command();
Command trace_command();
Command config_command();

// For the Python module alone, so `all_commands` leaves it out.
Command open_command();

const std::vector<Command>& all_commands();
const Command& command_named(std::string_view name);

// Runs it, in a library's style if one is asked for.
std::string output_of(const Command& command, Arguments& arguments, CommandContext& context);

}  // namespace tensorloupe
