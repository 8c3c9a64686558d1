#include "core/cli/subcommand.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/cli/terminal.h"
#include "core/commands/shared_options.h"

namespace tensorloupe::cli {

const std::vector<Subcommand>& all_subcommands() {
  static const std::vector<Subcommand> all{
      hunt_subcommand(),  report_subcommand(), core_subcommand(),       list_subcommand(),  diff_subcommand(),
      stats_subcommand(), print_subcommand(),  show_subcommand(),       view_subcommand(),  save_subcommand(),
      setup_subcommand(), doctor_subcommand(), completion_subcommand(), manual_subcommand()};
  return all;
}

const Subcommand& subcommand_named(std::string_view name) {
  const auto found = std::ranges::find(all_subcommands(), name, &Subcommand::name);
  if (found != all_subcommands().end()) return *found;
  const auto names = mapped(all_subcommands(), [](const Subcommand& each) { return std::string(each.name); });
  throw Error(ErrorKind::Usage, fmt::format("unknown command '{}'", name), "use one of " + join(names, ", "));
}

std::string Subcommand::help() const {
  const std::string whole_name = fmt::format("tensorloupe {}", name);
  const Command described{.name = whole_name,
                          .usage = usage,
                          .examples = examples,
                          .own_options = options,
                          .takes_tensor = false,
                          .notes = notes};
  return fmt::format("{}\n\n{}\n", brief, trim(described.help()));
}

std::string overview() {
  std::string text =
      "Find the first bad operation in a program, and look into checkpoints and cores.\n\n"
      "Usage: tensorloupe COMMAND [options]\n\nCommands:\n";
  for (const Subcommand& subcommand : all_subcommands())
    text += fmt::format("  {:<11} {}\n", subcommand.name, subcommand.brief);
  text += "\nExamples:\n";
  for (const std::string_view name : {"hunt", "list", "diff", "stats"}) {
    const Command::Example& example = subcommand_named(name).examples.front();
    text += fmt::format("  tensorloupe {} {}\n      {}\n", name, example.arguments, example.meaning);
  }
  return fmt::format("{}\n{}\n'tensorloupe COMMAND --help' has more, and --version prints the version.\n",
                     text, kStatuses);
}

int precision_in(const Arguments& arguments) {
  return static_cast<int>(with_overrides({}, arguments).precision);
}

Status status_of(bool has_found, const Unchecked& unchecked, const Arguments& arguments) {
  if (has_found) return Status::Found;
  if (unchecked.empty() || arguments.has(kAllowUncheckedOption.name)) return Status::Clean;
  print_to_stderr(fmt::format("tensorloupe: no all-clear, with {}; --allow-unchecked accepts that\n",
                              printable(join(unchecked.lines(), ", and "))));
  return Status::Failed;
}

const std::vector<std::string>& operands(const Arguments& arguments,
                                         std::initializer_list<std::string_view> names) {
  const std::vector<std::string>& given = arguments.texts();
  if (given.size() < names.size())
    throw Error(ErrorKind::Usage, fmt::format("{} is missing", *(names.begin() + given.size())),
                "--help has examples");
  if (given.size() > names.size())
    throw Error(ErrorKind::Usage, fmt::format("unexpected '{}'", given[names.size()]),
                "put a name or a pattern in quotes; --help has examples");
  return given;
}

}  // namespace tensorloupe::cli
