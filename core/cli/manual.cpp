#include <fmt/core.h>

#include "core/cli/child.h"
#include "core/cli/subcommand.h"
#include "core/cli/terminal.h"

namespace tensorloupe::cli {
namespace {

// One line that roff sets as it is.
std::string escaped(std::string_view text) {
  const std::map<char, std::string_view> replacements{
      {'\\', "\\e"}, {'-', "\\-"}, {'\'', "\\(aq"}, {'~', "\\(ti"}};
  std::string line = "\\&";
  for (const char c : text) line += replacements.contains(c) ? replacements.at(c) : std::string_view(&c, 1);
  return line + "\n";
}

std::string tagged(std::string_view tag, std::string_view text) {
  return ".TP\n.B\n" + escaped(tag) + escaped(text);
}

std::string page() {
  std::string text =
      fmt::format(".TH TENSORLOUPE 1 \"\" \"tensorloupe {}\"\n", version()) +
      ".SH NAME\ntensorloupe \\- find the first bad operation in a program, and look into checkpoints\n"
      ".SH SYNOPSIS\n.B tensorloupe\n.I command\n.RI [ options ]\n.SH COMMANDS\n";
  for (const Subcommand& subcommand : all_subcommands()) {
    text += ".SS\n" + escaped(fmt::format("tensorloupe {} {}", subcommand.name, subcommand.usage)) +
            escaped(subcommand.brief);
    for (const Option& option : subcommand.options)
      text += tagged(fmt::format("--{} {}", option.name, option.placeholder), option.help);
    text += ".PP\nExamples:\n";
    for (const auto& [words, meaning] : subcommand.examples)
      text += tagged(fmt::format("tensorloupe {} {}", subcommand.name, words), meaning);
    text += ".PP\n";
    for (const std::string& line : lines_of(subcommand.notes))
      text += (line.starts_with(' ') ? ".br\n" : "") + escaped(line);
  }
  return text + ".SH EXIT STATUS\n" + escaped(kStatuses) + ".SH ENVIRONMENT\n" +
         tagged("NO_COLOR", "turns colour off") + tagged("TMPDIR", "where temporary files go") +
         ".SH SEE ALSO\n.BR gdb (1),\n.BR lldb (1),\n" + escaped("and the manual in share/doc/tensorloupe.");
}

}  // namespace

Subcommand manual_subcommand() {
  return {.name = "manual",
          .brief = "Print the manual page, for man.",
          .usage = "",
          .examples = {{"| man -l -", "the packages install it"}},
          .notes = "It has the help of every command.",
          .run = [](Arguments& arguments) {
            operands(arguments, {});
            print(page());
            return Status::Clean;
          }};
}

}  // namespace tensorloupe::cli
