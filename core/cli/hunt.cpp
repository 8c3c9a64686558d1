#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <fstream>

#include "core/base/text.h"
#include "core/cli/hunt_record.h"
#include "core/cli/terminal.h"
#include "core/commands/shared_options.h"
#include "core/hunt/engines/children.h"
#include "core/hunt/engines/takes_preload.h"
#include "core/hunt/hunt.h"

namespace tensorloupe::cli {
namespace {

// Each rank has a trace of its own.
void add_rank_to_folders(Arguments& arguments, const hunt::Rank& rank) {
  for (const char* const option : {"to", "against"}) {
    if (const auto folder = arguments.value(option))
      arguments.set(option, hunt::trace_folder(*folder, rank.number));
  }
}

// A shell script, make and the like, whose work is all in their children.
bool is_wrapper(const Path& program) {
  std::ifstream file(program);
  std::string start(256, '\0');
  file.read(start.data(), std::ssize(start));
  std::istringstream words(start.starts_with("#!") ? start.substr(2, start.find('\n') - 2) : "");
  for (std::string word; words >> word;) {
    if (hunt::forks_others(Path(word).filename().string())) return true;
  }
  return hunt::forks_others(program.filename().string());
}

// It says why, where that is not the engine which the options ask for.
bool chooses_agent(const Arguments& arguments) {
  const std::string name = arguments.texts().front();
  const Path program = find_program(name).value_or("");
  const bool wants_agent = !arguments.has(kDebuggerOption.name);
  const auto instead = [&](const std::string& why) {
    print_to_stderr(printable("tensorloupe: " + why) + "\n");
    return !wants_agent;
  };
  if (!hunt::AgentRun::is_available(extension_folder()))
    return wants_agent && instead("this system has no agent, so a debugger hunts, which is slow");
  if (is_wrapper(program))
    return wants_agent || instead("a debugger does not follow what " + name + " starts, so the agent hunts");
  return wants_agent &&
         (hunt::takes_preload(program.c_str()) ||
          instead("the agent cannot enter " + name + ", which is static or setuid, so a debugger hunts"));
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
  hunt::Request request = hunt_request_in(arming_arguments(arguments));
  run_on_files([&](CommandContext& context) {
    hunt::Request tried = request;
    if (std::error_code ignored;
        tried.against && std::filesystem::exists(hunt::trace_folder(*tried.against, 0), ignored))
      tried.against = hunt::trace_folder(*tried.against, 0);
    Job job = context.job();
    const hunt::Hunt trial(tried, job);
    request.records_modules = trial.request().records_modules;
    request.with_values = trial.request().with_values;
  });
  const bool uses_agent = !attach && chooses_agent(arguments);
  if (request.verifies_every != 0 && !uses_agent)
    throw Error(ErrorKind::Unsupported,
                "only the agent computes references, and this hunt would use a debugger",
                attach || arguments.has(kDebuggerOption.name) ? "write tensorloupe hunt --verify -- PROGRAM"
                                                              : "compare two runs with --to and --against");
  const std::optional<std::string> report = arguments.value("report");
  return {.program = arguments.texts(),
          .attach = attach ? std::optional(static_cast<pid_t>(*attach)) : std::nullopt,
          .uses_agent = uses_agent,
          .debugger =
              uses_agent && !arguments.has("interactive") ? InstalledDebugger{} : choose_debugger(arguments),
          .options = arguments,
          .request = request,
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
      std::to_array<std::string_view>({"last", "status", "table", "json", "off", "log", "agent"});
  std::vector<Option> options = hunt_command().own_options;
  std::erase_if(options,
                [&](const Option& option) { return std::ranges::count(kForAPrompt, option.name) != 0; });
  return options;
}

// Here, --force may be for the report alone.
Arguments arming_arguments(const Arguments& arguments) {
  Arguments passed;
  for (const Option& option : arming_options()) {
    if (option.name == "force" && !arguments.has("to") && arguments.has("report")) continue;
    for (const std::string& value : arguments.values(option.name))
      passed.add(std::string(option.name), value);
  }
  if (!arguments.has("immediate") && !arguments.has("interactive")) passed.set("follow", "");
  return passed;
}

Subcommand hunt_subcommand() {
  std::vector<Option> options = arming_options();
  *std::ranges::find(options, "follow", &Option::name) = {
      "immediate", "", "report each bad value as it is made, even one that is discarded"};
  std::ranges::find(options, "force", &Option::name)->help =
      "replace the trace in DIR, or a FILE that is no report";
  std::ranges::find(options, "fast", &Option::name)->help =
      "add the CPU's traps, for code outside known libraries";
  options.insert(options.end(),
                 {{"attach", "PID", "hunt in a process that runs, and leave it running"},
                  {"interactive", "", "stop in a debugger at the finding"},
                  {"report", "FILE", "write the result as JSON, or as a page if FILE ends in .html"},
                  {"log", "FILE", "write each finding and note to a new file, as lines of JSON"},
                  {"grace", "SECONDS", "how long a rank with a finding waits for the others (60)"},
                  kAllowUncheckedOption,
                  {kDebuggerOption.name, "NAME", "use breakpoints in gdb or lldb, and not the agent"},
                  kJsonOption});
  return {.name = "hunt",
          .brief = "Run a program up to the first operation that makes a NaN.",
          .usage = "[options] -- PROGRAM [ARGUMENT...]",
          .examples = {{"-- python train.py", "which operation made the first NaN, and on which line?"},
                       {"-- torchrun --nproc-per-node 2 train.py", "which rank was first?"},
                       {"--verify --save-case bug -- ./run.sh", "which kernel computes wrong numbers?"},
                       {"--ranges -- python train.py", "which modules would overflow float16?"},
                       {"--fast -- ./run.sh", "in your own kernels too"},
                       {"--interactive -- llama-completion -m model.gguf", "then look at @out and @in0"},
                       {"--attach 1234", "until a finding, or Ctrl-C"}},
          .options = options,
          .notes =
              "It loads an agent into the program and its children, and needs no debugger.\n"
              "A finding ends them, and gives the status 1. It is 2 if the program fails,\n"
              "or if work that could hold a bad value was not checked, such as a GPU's.",
          .takes_program = true,
          .run = run_hunt};
}

}  // namespace tensorloupe::cli
