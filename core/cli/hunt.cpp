#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "core/cli/hunt_record.h"
#include "core/cli/terminal.h"
#include "core/commands/shared_options.h"
#include "core/hunt/hunt.h"

namespace tensorloupe::cli {
namespace {

// Each rank has a trace of its own.
void add_rank_to_folders(Arguments& arguments, const hunt::Rank& rank) {
  for (const char* const option : {"to", "against"}) {
    if (const auto folder = arguments.value(option))
      arguments.set(option, Path(*folder) / fmt::format("rank-{}", rank.number));
  }
}

HuntPlan plan_of(Arguments& arguments) {
  constexpr double kGraceSeconds = 60;
  const std::optional<std::int64_t> attach = arguments.integer("attach", 1, INT32_MAX);
  if (arguments.has_text() == attach.has_value()) {
    throw Error(ErrorKind::Usage, attach ? "--attach takes no program" : "no program is named",
                "write tensorloupe hunt -- python train.py, or tensorloupe hunt --attach PID");
  }
  if (attach && kill(static_cast<pid_t>(*attach), 0) != 0 && errno == ESRCH)
    throw Error(ErrorKind::NoProcess, fmt::format("there is no process {}", *attach),
                "check its number with ps");
  const std::optional<hunt::Rank> rank = attach ? std::nullopt : hunt::own_rank();
  if (rank) add_rank_to_folders(arguments, *rank);

  // What is wrong with the options shows before anything starts.
  run_on_files([&](CommandContext& context) {
    Job job = context.job();
    const hunt::Hunt trial(hunt_request_in(arming_arguments(arguments)), job);
  });
  const std::optional<std::string> report = arguments.value("report");
  return {.program = arguments.texts(),
          .attach = attach ? std::optional(static_cast<pid_t>(*attach)) : std::nullopt,
          .debugger = choose_debugger(arguments),
          .options = arguments,
          .rank = rank,
          .report = report ? std::optional(hunt::report_path(absolute_path(*report), rank)) : std::nullopt,
          .grace = std::chrono::duration<double>(arguments.amount("grace").value_or(kGraceSeconds))};
}

Status run_hunt(Arguments& arguments) {
  const HuntPlan plan = plan_of(arguments);
  HuntRecord record(plan);
  int signal = 0;
  try {
    signal = supervise(plan, record);
  } catch (const Error& error) {
    record.fail(error);
  }
  const Status status = record.finish();
  if (signal != 0 && status != Status::Found) end_by_signal(signal);
  return status;
}

}  // namespace

std::vector<Option> arming_options() {
  constexpr auto kForAPrompt =
      std::to_array<std::string_view>({"last", "status", "table", "json", "off", "log"});
  std::vector<Option> options = hunt_command().own_options;
  std::erase_if(options,
                [&](const Option& option) { return std::ranges::count(kForAPrompt, option.name) != 0; });
  return options;
}

// Here, --force may be for the report alone.
Arguments arming_arguments(const Arguments& arguments) {
  Arguments passed;
  for (const Option& option : arming_options()) {
    const std::optional<std::string> value = arguments.value(option.name);
    if (value && (option.name != "force" || arguments.has("to") || !arguments.has("report")))
      passed.set(std::string(option.name), *value);
  }
  return passed;
}

Subcommand hunt_subcommand() {
  std::vector<Option> options = arming_options();
  std::ranges::find(options, "force", &Option::name)->help =
      "replace the trace in DIR, or a FILE that is no report";
  options.insert(options.end(),
                 {{"attach", "PID", "hunt in a process that runs, and leave it running"},
                  {"interactive", "", "stay at the debugger's prompt"},
                  {"report", "FILE", "write the result as JSON; for many ranks, a folder"},
                  {"grace", "SECONDS", "how long a rank with a finding waits for the others (60)"},
                  kAllowUncheckedOption,
                  kDebuggerOption,
                  kJsonOption});
  return {.name = "hunt",
          .brief = "Run a program up to the first operation that makes a NaN.",
          .usage = "[options] -- PROGRAM [ARGUMENT...]",
          .examples = {{"-- python train.py", "which operation made the first NaN, and on which line?"},
                       {"--fast -- ./run.sh", "at full speed, in any code, and through a script"},
                       {"--interactive -- llama-completion -m model.gguf", "then look at @out and @in0"},
                       {"--attach 1234", "until a finding, or Ctrl-C"}},
          .options = options,
          .notes =
              "A finding ends a program that we started, and gives the status 1. It is 2\n"
              "if the program fails, or if work that could hold a bad value was not checked,\n"
              "such as a child process. For many ranks:\n\n"
              "  torchrun --no-python --nproc-per-node 2 \\\n"
              "    tensorloupe hunt --report findings/ -- python train.py",
          .takes_program = true,
          .run = run_hunt};
}

}  // namespace tensorloupe::cli
