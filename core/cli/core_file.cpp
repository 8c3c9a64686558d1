#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/cli/debuggers.h"
#include "core/cli/subcommand.h"
#include "core/cli/terminal.h"
#include "core/target/build_id.h"

namespace tensorloupe::cli {
namespace {

// What tensor-config prints, before and after the list.
constexpr std::string_view kMark = "edge 3";

void require_elf(const Path& path, bool is_core) {
  constexpr std::int64_t kTypeOffset = 16;
  const Bytes file = open_file(path);
  const bool is_elf = file.starts_with("\177ELF") && file.size() > kTypeOffset + 1;
  const bool has_core_type = is_elf && (file.from(kTypeOffset).starts_with({"\4\0", 2}) ||
                                        file.from(kTypeOffset).starts_with({"\0\4", 2}));
  if (is_elf && has_core_type == is_core) return;
  throw Error(ErrorKind::BadFile,
              fmt::format("{} is no {}", path.string(), is_core ? "core file" : "program"),
              is_core ? "unpack it if it is compressed, as with coredumpctl dump"
                      : "name the program first, or a script's interpreter, and then its core");
}

Status run(Arguments& arguments) {
  const std::vector<std::string>& words = operands(arguments, {"PROGRAM", "CORE"});
  const Path program = absolute_path(
      std::filesystem::exists(words[0]) ? words[0] : find_program(words[0]).value_or(words[0]).string());
  const Path core = absolute_path(words[1]);
  require_elf(program, false);
  require_elf(core, true);
  if (is_core_of_another(core, program))
    throw Error(ErrorKind::BadFile, fmt::format("{} is no core of {}", words[1], words[0]),
                "name the very build that it came from");

  const InstalledDebugger debugger = choose_debugger(arguments);
  const std::string command =
      fmt::format("tensor-list --all-threads{}{}", arguments.has("all") ? "" : " --bad",
                  arguments.has("json") ? " --json" : "");
  ChildSetup setup =
      debugger.batch({load_command(debugger.kind), "tensor-config edge", command, "tensor-config edge"});
  setup.words.insert(setup.words.end(), {"--core", core, program});
  std::string output;
  run_on_files([&](CommandContext&) { output = output_of_child(setup, std::nullopt); });

  const std::vector<std::string> lines = lines_of(output);
  std::string text;
  const auto start = std::ranges::find(lines, kMark);
  for (auto line = start; line != lines.end() && (line == start || *line != kMark); ++line) {
    if (line->starts_with(arguments.has("json") ? "{" : "  ")) text += *line + "\n";
    if (line->find("tensor-list: ") != std::string::npos && text.empty())
      throw Error(ErrorKind::BadFile,
                  fmt::format("cannot read {}: {}", words[1],
                              complaint_in(output).empty() ? *line : complaint_in(output)),
                  "check that it is whole");
  }
  if (text.empty() || std::ranges::count(lines, kMark) < 2)
    throw Error(
        ErrorKind::BadFile,
        fmt::format("{} could not read {}: {}", debugger.path.string(), words[1], complaint_in(output)),
        "run tensorloupe doctor");
  print(text);
  const bool has_bad =
      ("\n" + text).find(arguments.has("json") ? R"(,"bad":true,)" : "\n  ! ") != std::string::npos;
  return has_bad ? Status::Found : Status::Clean;
}

}  // namespace

Subcommand core_subcommand() {
  return {.name = "core",
          .brief = "List the unhealthy tensors of every thread in a core file.",
          .usage = "PROGRAM CORE [options]",
          .examples = {{"./server core.1234", "in the frames that have debug info"},
                       {"python3 core --all", "every tensor in your Python frames"}},
          .options = {{"all", "", "list the healthy ones too"}, kDebuggerOption, kJsonOption},
          .notes = "It runs tensor-list --all-threads in a debugger.",
          .run = run};
}

}  // namespace tensorloupe::cli
