#include <fmt/core.h>

#include "core/base/text.h"
#include "core/cli/debuggers.h"
#include "core/cli/subcommand.h"
#include "core/cli/terminal.h"

namespace tensorloupe::cli {
namespace {

constexpr std::chrono::seconds kLimit{120};

class Examination {
 public:
  explicit Examination(InstalledDebugger debugger) : debugger_(std::move(debugger)) {}

  // Returns whether it has found no problem.
  bool run() {
    const std::vector<std::string> version =
        lines_of(run_child({{debugger_.path, "--version"}}, kLimit).output);
    print(printable(fmt::format("{}: {}", debugger_.path.string(), version.empty() ? "" : version.front())) +
          "\n");
    if (std::error_code ignored; !std::filesystem::exists(extension_library(debugger_.kind), ignored)) {
      print("  absent   this build has no half for it: run scripts/build gdb lldb\n");
      return true;
    }
    const bool is_gdb = debugger_.is_gdb();
    const std::string python = is_gdb ? "python " : "script ";
    const std::string load = load_command(debugger_.kind);

    try_commands({python + "print('has', 'Python'.upper())"});
    const bool has_python =
        is_gdb ? check("has PYTHON", "Python",
                       "nothing works without it; install Debian's gdb, or conda-forge's")
               : check("has PYTHON", "Python",
                       "commands and summaries work, but not children or scripts; install python3-lldb",
                       "limited");
    if (is_gdb && !has_python) return false;

    try_commands({load, "tensor-config edge"});
    if (!check("edge 3", "loading", last_.last_errors)) return false;

    const std::string read = "tensor-stats $sp --shape 4 --dtype u8 --json";
    try_commands(is_gdb ? std::vector<std::string>{load, "starti", read}
                        : std::vector<std::string>{load, "settings set target.disable-aslr false",
                                                   "process launch --stop-at-entry", read});
    check(R"("count":4)", "reading a program",
          last_.last_errors + "; a container may need --cap-add SYS_PTRACE");

    if (has_python) {
      try_commands({python + "import numpy", python + "print('has', numpy.__name__.upper())"});
      check("has NUMPY", "NumPy, for tensorloupe.array()", "install it for this debugger's Python",
            "limited");
    }
    try_commands({"help tensor-print"}, true);
    check("Usage: tensor-print", "loading at each start",
          "run tensorloupe setup, and see that the init file has no error");
    return is_sound_;
  }

 private:
  // On a harmless program, and in the user's own environment.
  void try_commands(const std::vector<std::string>& commands, bool reads_init_file = false) {
    ChildSetup setup{.words = debugger_.batch(commands).words, .variables = {{"DEBUGINFOD_URLS", ""}}};
    if (reads_init_file)
      std::erase_if(setup.words,
                    [](const std::string& word) { return word == "-nx" || word == "--no-lldbinit"; });
    setup.words.push_back(find_program("true").value_or("/bin/true"));
    last_ = run_child(setup, kLimit);
  }

  // Whether the last try has printed `sign`. A label makes its absence no problem.
  bool check(std::string_view sign, std::string_view what, const std::string& remedy,
             std::string_view label = "") {
    const bool has_sign = last_.output.find(sign) != std::string::npos;
    print(has_sign
              ? fmt::format("  ok       {}\n", what)
              : fmt::format("  {:<8} {}: {}\n", label.empty() ? "PROBLEM" : label, what, printable(remedy)));
    is_sound_ = is_sound_ && (has_sign || !label.empty());
    return has_sign;
  }

  InstalledDebugger debugger_;
  ChildResult last_{};
  bool is_sound_ = true;
};

Status run_doctor(Arguments& arguments) {
  operands(arguments, {});
  const std::vector<InstalledDebugger> debuggers = installed_debuggers();
  if (debuggers.empty()) print_to_stderr("tensorloupe: neither gdb nor lldb is on PATH; install one\n");
  bool is_sound = !debuggers.empty();
  run_on_files([&](CommandContext&) {
    for (const InstalledDebugger& debugger : debuggers) is_sound = Examination(debugger).run() && is_sound;
  });
  return is_sound ? Status::Clean : Status::Found;
}

}  // namespace

Subcommand doctor_subcommand() {
  return {.name = "doctor",
          .brief = "Start each debugger, and say what works.",
          .usage = "",
          .examples = {{"", "it also says how to mend what fails"}},
          .notes = "The status is 1 if anything fails.",
          .run = run_doctor};
}

}  // namespace tensorloupe::cli
