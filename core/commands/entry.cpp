#include "core/commands/entry.h"

#include <fmt/core.h>

#include "core/adapters/description_file.h"
#include "core/commands/functions.h"
#include "core/commands/pane.h"
#include "core/commands/styles.h"
#include "core/format/summary_text.h"
#include "core/host/interrupt.h"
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

std::string failure(std::string_view subject, const std::exception& exception) {
  const auto* own = dynamic_cast<const Error*>(&exception);
  const Error error = own != nullptr ? *own : unexpected(exception);
  const std::string known =
      error.known().empty() || error.kind() == ErrorKind::Empty ? "" : " (" + error.known() + ")";
  return printable(fmt::format("{}{}: {}", subject, known, error.what()));
}

// A hit cannot be checked later, so the first Ctrl-C lets its check end. The second does not.
class HitConsole final : public Console {
 public:
  explicit HitConsole(Console& console) : console_(console) {}

  bool interrupted() override {
    if (console_.interrupted() && ++presses_ == 1)
      console_.show_progress("\ntensorloupe: stopping after this hit; Ctrl-C again leaves it unchecked\n");
    return presses_ > 1;
  }
  void show_progress(const std::string& text) override { console_.show_progress(text); }
  bool supports_unicode() override { return console_.supports_unicode(); }
  Terminal terminal() override { return console_.terminal(); }

  bool was_pressed() const { return presses_ != 0; }

 private:
  Console& console_;
  int presses_ = 0;
};

}  // namespace

std::vector<CommandHelp> command_help() {
  std::vector<CommandHelp> help;
  for (const Command& command : all_commands())
    help.push_back({std::string(command.name), std::string(command.brief), command.help()});
  return help;
}

std::string load_user_types() try {
  std::string complaints;
  for (const Path& path : user_description_files()) {
    try {
      add_descriptions(read_descriptions(path));
    } catch (const Error& error) {
      complaints += failure("tensorloupe", error) + "\n";
    }
  }
  return complaints;
} catch (const std::exception& exception) {
  return failure("tensorloupe", exception) + "\n";
}

Outcome run_command(Session& session, Debugger& debugger, Console& console, std::string_view name,
                    std::string_view line) {
  const std::scoped_lock lock(session.probes->mutex);
  const Interruptible interruptible(console);
  try {
    session.stop->renew_budget();
    const Command& command = command_named(name);
    Arguments arguments(line, command.options());
    Evaluator evaluator(debugger, session.settings);
    Context context{session, evaluator, console, debugger};
    session.probes->forget_deleted(debugger.breakpoints());
    const auto types_before = all_descriptions();
    const std::optional<std::string> styled = styled_output(command, arguments, context);
    Outcome outcome{true, styled ? *styled : command.run(arguments, context)};
    outcome.changed_types = all_descriptions() != types_before;
    session.probes->refresh(debugger);
    return outcome;
  } catch (const std::exception& exception) {
    return {false, failure(name, exception)};
  }
}

Verdict on_hit(Session& session, Debugger& debugger, Console& terminal, ProbeId id, bool is_return) {
  const std::scoped_lock lock(session.probes->mutex);
  HitConsole console(terminal);
  const Interruptible interruptible(console);
  Probe* const probe = session.probes->find(id);
  if (probe == nullptr) return {};
  Verdict verdict;
  try {
    const Program program = debugger.program();
    Evaluator evaluator(debugger, session.settings,
                        session.probes->memory(program, session.settings.direct_read));
    Context context{session, evaluator, console, debugger};
    verdict = probe->on_hit(program, is_return, context);
  } catch (const std::exception& exception) {
    verdict = {true, failure(probe->title(), exception) + "\n"};
  }
  if (!verdict.text.empty()) probe->last_report = verdict.text;
  verdict.stop = verdict.stop || console.was_pressed();
  return verdict;
}

std::vector<CommandHelp> function_help() {
  std::vector<CommandHelp> help;
  for (const TensorFunction& function : all_functions()) {
    help.push_back(
        {std::string(function.name), std::string(function.help),
         fmt::format("Usage: ${0}(t), ${0}(t, i, j), or ${0}(\"p[i, :] --shape M,K\")\n"
                     "An array or a pointer needs the string, which takes slices and view options.",
                     function.name)});
  }
  return help;
}

FunctionOutcome run_function(Session& session, Debugger& debugger, Console& console, std::string_view name,
                             std::string_view line, std::span<const std::int64_t> indices) {
  const std::scoped_lock lock(session.probes->mutex);
  const Interruptible interruptible(console);
  try {
    const Program program = debugger.program();
    const bool is_stopped = program.state == Program::State::Stopped;
    Evaluator evaluator(debugger, session.settings,
                        is_stopped ? session.probes->memory(program, session.settings.direct_read) : nullptr);
    return {call_function(name, line, indices, {session, evaluator, console, debugger})};
  } catch (const std::exception& exception) {
    return {std::nullopt, failure(fmt::format("${}", name), exception)};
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
    const std::shared_ptr<Memory> memory =
        program_memory(program, settings.direct_read, stop.locality(),
                       question.path.empty() ? std::optional(kRemoteReads) : std::nullopt);
    is_remote = program.is_live && stop.locality()->process(program) == nullptr;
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
