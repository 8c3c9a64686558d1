#include <fmt/core.h>

#include <algorithm>

#include "core/cli/debuggers.h"
#include "core/cli/subcommand.h"
#include "core/cli/terminal.h"
#include "core/hunt/report/ranks.h"

namespace tensorloupe::cli {
namespace {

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

Status run_core_file(Arguments& arguments) {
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
  ChildSetup setup = debugger.batch(
      {load_command(debugger.kind),
       fmt::format("tensor-list --all-threads --json --with-text{}", arguments.has("all") ? "" : " --bad")});
  setup.words.insert(setup.words.end(), {"--core", core, program});
  json::Json answer;
  run_on_files([&](CommandContext&) {
    const ChildResult result = run_child(setup, std::nullopt);
    const std::vector<std::string> lines = lines_of(result.output);
    if (result.has_succeeded && !lines.empty()) answer = json::Json::parse(lines.back(), nullptr, false);
    if (answer.is_object()) return;
    // Whether the core is to blame shows without it.
    if (run_child(debugger.batch({load_command(debugger.kind), "tensor-config"}), std::nullopt).has_succeeded)
      throw Error(ErrorKind::BadFile, fmt::format("cannot read {}: {}", words[1], result.last_errors),
                  "check that it is whole");
    throw Error(ErrorKind::BadFile,
                fmt::format("{} could not read {}: {}", debugger.path.string(), words[1], result.last_errors),
                "run tensorloupe doctor");
  });
  const std::string text = answer["text"];
  answer.erase("text");
  arguments.has("json") ? print_json(answer) : print(text);
  const bool has_bad =
      std::ranges::any_of(answer["tensors"], [](const json::Json& row) { return row["bad"] == true; });
  return status_of(has_bad, hunt::unchecked_in(answer["unchecked"]), arguments);
}

}  // namespace

Subcommand core_subcommand() {
  return {.name = "core",
          .brief = "List the unhealthy tensors of every thread in a core file.",
          .usage = "PROGRAM CORE [options]",
          .examples = {{"./server core.1234", "in the frames that have debug info"},
                       {"python3 core --all", "every tensor in your Python frames"}},
          .options = {{"all", "", "list the healthy ones too"},
                      kAllowUncheckedOption,
                      kDebuggerOption,
                      kJsonOption},
          .notes = "It runs tensor-list --all-threads in a debugger.",
          .run = run_core_file};
}

}  // namespace tensorloupe::cli
