#include "core/commands/entry.h"

#include <fmt/core.h>

#include "core/commands/styles.h"
#include "core/commands/summary.h"
#include "core/format/summary_text.h"
#include "core/host/text.h"

namespace tensorloupe {
namespace {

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

std::vector<std::string> summarized_types() { return summary_patterns(); }

Outcome run_command(Session& session, Debugger& debugger, Console& console, std::string_view name,
                    std::string_view line) {
  try {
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

std::optional<std::string> summarize(const Session& session, Debugger& debugger,
                                     const std::function<Variable()>& variable) {
  if (!session.settings.summaries) return std::nullopt;
  try {
    Evaluator evaluator(debugger, session.settings);
    evaluator.memory();
    return summary_of(evaluator.value_of(variable()), session.settings);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::NotATensor) return std::nullopt;
    return summary_text(error);
  } catch (const std::exception& exception) {
    return summary_text(unexpected(exception));
  }
}

}  // namespace tensorloupe
