#include "core/commands/entry.h"

#include <fmt/core.h>

#include "core/commands/pane.h"
#include "core/commands/styles.h"
#include "core/format/summary_text.h"
#include "core/host/frugal_memory.h"
#include "core/host/text.h"

namespace tensorloupe {
namespace {

// For one summary, over a remote link.
constexpr std::int64_t kRemoteReads = 24;
constexpr std::int64_t kRemoteScanBytes = 2048;

Error unexpected(const std::exception& exception) {
  if (dynamic_cast<const std::bad_alloc*>(&exception) != nullptr)
    return {ErrorKind::Limit, "out of memory", "slice the tensor"};
  return {ErrorKind::Unsupported, fmt::format("internal error in tensorloupe ({})", exception.what()),
          "please report it"};
}

Outcome failure(std::string_view subject, const Error& error) {
  const std::string known =
      error.known().empty() || error.kind() == ErrorKind::Empty ? "" : " (" + error.known() + ")";
  return {false, printable(fmt::format("{}{}: {}", subject, known, error.what()))};
}

}  // namespace

std::vector<CommandHelp> command_help() {
  std::vector<CommandHelp> help;
  for (const Command& command : all_commands())
    help.push_back({std::string(command.name), std::string(command.brief), command.help()});
  return help;
}

Outcome run_command(Session& session, Debugger& debugger, Console& console, std::string_view name,
                    std::string_view line) {
  try {
    session.stop->renew_budget();
    const Command& command = command_named(name);
    Arguments arguments(line, command.options());
    Evaluator evaluator(debugger, session.settings);
    Context context{session, evaluator, console};
    const std::optional<std::string> styled = styled_output(command, arguments, context);
    return {true, styled ? *styled : command.run(arguments, context)};
  } catch (const Error& error) {
    return failure(name, error);
  } catch (const std::exception& exception) {
    return failure(name, unexpected(exception));
  }
}

std::optional<std::vector<Child>> inspect(const Session& session, Debugger& debugger, Console& console,
                                          const std::function<Variable()>& variable,
                                          const Question& question) {
  const Settings& settings = session.settings;
  if (!settings.summaries) return std::nullopt;
  Stop& stop = *session.stop;
  const auto start = Stop::Clock::now();
  stop.enter(question.stop_id, start);

  bool is_remote = false;
  const auto find = [&] {
    const Program program = debugger.program();
    std::shared_ptr<Memory> memory = program_memory(program, settings.direct_read, stop.locality());
    is_remote = program.is_live && stop.locality()->process(program) == nullptr;
    if (is_remote)
      memory = frugal_memory(memory, question.path.empty() ? std::optional(kRemoteReads) : std::nullopt);
    return Evaluator(debugger, settings, memory).value_of(variable());
  };
  const auto may_scan = [&](Address address, std::int64_t bytes) {
    return (!is_remote || bytes <= kRemoteScanBytes) && stop.may_scan(address, bytes, settings);
  };
  std::optional<std::vector<Child>> children;
  try {
    children = Pane(settings, console, may_scan).children(find, question);
  } catch (const std::exception& exception) {
    children = {{"[tensor]", summary_text(unexpected(exception))}};
  }
  stop.charge(start);
  return children;
}

bool defers(const Session& session, std::uint64_t stop_id) {
  session.stop->enter(stop_id);
  return session.settings.summaries && session.stop->is_out_of_time(session.settings);
}

}  // namespace tensorloupe
