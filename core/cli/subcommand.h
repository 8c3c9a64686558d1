#pragma once

#include "core/base/unchecked.h"
#include "core/commands/command.h"

// The `tensorloupe` program.
namespace tensorloupe::cli {

enum class Status : std::uint8_t { Clean = 0, Found = 1, Failed = 2 };

// The help, the manual page, the completions and the parser all come from this description.
struct Subcommand {
  std::string_view name;
  std::string_view brief;
  std::string_view usage;
  std::vector<Command::Example> examples;
  std::vector<Option> options;
  std::string notes;
  bool takes_program = false;

  // Prints its own output, or throws.
  Status (*run)(Arguments& arguments) = nullptr;

  std::string help() const;
};

Subcommand list_subcommand();
Subcommand print_subcommand();
Subcommand stats_subcommand();
Subcommand show_subcommand();
Subcommand view_subcommand();
Subcommand save_subcommand();
Subcommand diff_subcommand();
Subcommand hunt_subcommand();
Subcommand report_subcommand();
Subcommand core_subcommand();
Subcommand setup_subcommand();
Subcommand doctor_subcommand();
Subcommand completion_subcommand();
Subcommand manual_subcommand();

const std::vector<Subcommand>& all_subcommands();
const Subcommand& subcommand_named(std::string_view name);

// What `tensorloupe --help` prints.
std::string overview();
const char* version();

inline constexpr Option kJsonOption{"json", "", "print one JSON object"};
inline constexpr std::string_view kStatuses =
    "The status is 1 for a difference or a finding, 0 if all was checked and there is none,\n"
    "and 2 for an error or for what could not be checked.";
inline constexpr Option kAllowUncheckedOption{"allow-unchecked", "",
                                              "status 0 even if something could not be checked"};

// The status of every subcommand that can give an all-clear. Where what is unchecked decides it, it says
// so on standard error.
Status status_of(bool has_found, const Unchecked& unchecked, const Arguments& arguments);

// The words that are no options. Throws unless there is one for each of `names`.
const std::vector<std::string>& operands(const Arguments& arguments,
                                         std::initializer_list<std::string_view> names);

int precision_in(const Arguments& arguments);

// What would complete the last of `words`, which follow the program's name. Absent for a path.
std::optional<std::vector<std::string>> completions(std::span<const std::string> words);

}  // namespace tensorloupe::cli
