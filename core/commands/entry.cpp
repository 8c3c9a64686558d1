#include "core/commands/entry.h"

#include <fmt/core.h>

#include "core/adapters/own_types/description_file.h"
#include "core/api/client.h"
#include "core/api/functions.h"
#include "core/base/cancellation.h"
#include "core/base/text.h"
#include "core/commands/command.h"
#include "core/commands/shared_options.h"
#include "core/format/summary_text.h"
#include "core/operand/lent.h"
#include "core/pane/health.h"
#include "core/pane/pane.h"
#include "core/target/device/device_access.h"
#include "core/viewer/viewer.h"

namespace tensorloupe {
namespace {

// For one summary, over a remote link.
constexpr std::int64_t kRemoteReads = 24;

std::string failure(std::string_view subject, const std::exception& exception) {
  if (dynamic_cast<const Cancelled*>(&exception) != nullptr)
    return printable(fmt::format("{}: {}", subject, exception.what()));
  const Error error = as_error(exception);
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

PaneCache::Lines read_lines(DebuggerState& state, Debugger& debugger, Console& console,
                            const std::function<Variable()>& variable, const PaneRequest& question) {
  const Settings& settings = state.session.settings;
  SummaryBudget& budget = state.budget;
  const auto start = SummaryBudget::Clock::now();
  budget.enter(question.stop_id, start);

  std::shared_ptr<Memory> memory;
  const auto value_of = [&](const Variable& found) {
    return Evaluator(debugger, settings.direct_read, memory).value_of(found);
  };
  SummaryScanner scanner(budget, settings, [&] {
    return mapped(debugger.frame(std::nullopt).value_or(Frame{}).locals, [&](const Local& local) {
      return std::function<Value()>([&, find = local.find] { return value_of(find()); });
    });
  });
  const auto find = [&] {
    const Program program = debugger.program();
    memory = program_memory(program, settings.direct_read, budget.process_access(),
                            question.path.empty() ? std::optional(kRemoteReads) : std::nullopt);
    scanner.is_remote = program.is_live && budget.process_access()->process(program) == nullptr;
    return value_of(variable());
  };
  std::optional<std::vector<Child>> children;
  try {
    children = Pane(settings, console, scanner).children(find, question);
  } catch (const Cancelled&) {
    children = std::vector{Child{"[tensor]", kCancelledMark}};
  } catch (const std::exception& exception) {
    children = {{"[tensor]", summary_text(as_error(exception))}};
  }
  budget.charge(start);
  return children;
}

CommandResult array_through(const Client& client, std::string_view line, AllocateArray allocate,
                            const std::function<void(Evaluator&)>& prepare = nullptr) try {
  const auto make = [&](const ArrayOutline& array) {
    const std::string outline =
        fmt::format(R"({{"dtype": "{}", "shape": {}, "order": "{}"}})", array.dtype->name,
                    list_text(array.shape), array.order == Order::F ? 'F' : 'C');
    void* address = nullptr;
    allocate(outline.c_str(), &address);
    if (address == nullptr) throw Cancelled();
    return static_cast<std::byte*>(address);
  };
  client.run([&](const Context& context) {
    if (prepare) prepare(context.evaluator);
    copy_to_array(operand_in(Arguments(line, view_options())), make, context);
  });
  return {true};
} catch (const std::exception& exception) {
  return {false, failure("tensor-save", exception)};
}

Evaluator evaluator_at_hit(DebuggerState& state, Debugger& debugger, const Program& program) {
  const bool direct_read = state.session.settings.direct_read;
  return {debugger, direct_read,
          program.state == Program::State::Stopped ? state.probes.memory(program, direct_read) : nullptr};
}

// For all that the user runs. A probe, a summary and the viewer never call the program.
void reach_devices(Evaluator& evaluator, DebuggerState& state, Debugger& debugger) {
  const Settings& settings = state.session.settings;
  const DeviceAccess::Options options{
      from_libraries<&Library::device_runtimes>(),
      {from_libraries<&Library::runtime_modules>(), from_libraries<&Library::runtime_functions>()},
      settings.direct_read,
      std::chrono::milliseconds(settings.copy_time)};
  evaluator.reach_devices(std::make_shared<DeviceAccess>(debugger, state.copies, options));
  if (settings.device_copy) evaluator.ask_for_copies();
}

HitResult ask_probe(DebuggerState& state, Debugger& debugger, Console& terminal, ProbeId id,
                    const std::function<HitResult(Probe&, const Program&, Context&)>& ask) {
  const std::scoped_lock lock(state.probes.mutex);
  HitConsole console(terminal);
  const CancellationScope cancellation(console);
  Probe* const probe = state.probes.find(id);
  if (probe == nullptr) return {};
  HitResult result;
  try {
    const Program program = debugger.program();
    Evaluator evaluator = evaluator_at_hit(state, debugger, program);
    Context context{state.session, evaluator, console, debugger};
    result = ask(*probe, program, context);
  } catch (const std::exception& exception) {
    result = {true, failure(probe->title(), exception) + "\n"};
  }
  if (!result.text.empty()) probe->last_report = result.text;
  result.stop = result.stop || console.was_pressed();
  return result;
}

}  // namespace

std::vector<CommandHelp> command_help() {
  return mapped(all_commands(), [](const Command& command) {
    return CommandHelp{std::string(command.name), std::string(command.brief), command.help()};
  });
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

CommandResult run_command(DebuggerState& state, Debugger& debugger, Console& console, std::string_view name,
                          std::string_view line) {
  const std::scoped_lock lock(state.probes.mutex);
  const CancellationScope cancellation(console);
  try {
    state.budget.renew_budget();
    state.panes.clear();
    const Command& command = command_named(name);
    Arguments arguments(line, command.options());
    Evaluator evaluator(debugger, state.session.settings.direct_read);
    reach_devices(evaluator, state, debugger);
    if (arguments.has("copy")) evaluator.ask_for_copies();
    CommandContext context{{state.session, evaluator, console, debugger}, state.probes, &state.viewer};
    if (state.viewer) state.viewer->invalidate();
    state.probes.forget_deleted(debugger.breakpoints());
    const std::pair before{all_descriptions(), state.session.settings.summaries};
    CommandResult outcome{true, output_of(command, arguments, context)};
    outcome.changed_types = std::pair{all_descriptions(), state.session.settings.summaries} != before;
    state.probes.refresh(debugger);
    if (state.viewer) outcome.viewer_wakeup = state.viewer->queue()->take_wakeup_fd();
    return outcome;
  } catch (const std::exception& exception) {
    return {false, failure(name, exception)};
  }
}

void serve_viewer(DebuggerState& state, Debugger& debugger, const viewer::Generation& generation) {
  // A command that waits for a lock of LLDB's, which the caller holds, has this one.
  const std::unique_lock lock(state.probes.mutex, std::try_to_lock);
  if (lock && state.viewer)
    state.viewer->queue()->run_pending({state.session, debugger, state.probes, generation});
}

void stop_viewer(DebuggerState& state) {
  const std::scoped_lock lock(state.probes.mutex);
  state.viewer.reset();
}

CommandResult export_array(DebuggerState& state, Debugger& debugger, Console& console, std::string_view line,
                           AllocateArray allocate) {
  const std::scoped_lock lock(state.probes.mutex);
  return array_through(Client(state.session, {.debugger = &debugger, .console = &console}), line, allocate,
                       [&](Evaluator& evaluator) { reach_devices(evaluator, state, debugger); });
}

CommandResult run_command(Session& session, Console& console, std::string_view name,
                          std::string_view line) try {
  const Command& command = command_named(name);
  Arguments arguments(line, command.options());
  CommandResult outcome{true};
  Probes probes;
  Client(session, {.console = &console}).run([&](const Context& context) {
    CommandContext with_probes{context, probes};
    outcome.text = output_of(command, arguments, with_probes);
  });
  return outcome;
} catch (const std::exception& exception) {
  return {false, failure(name, exception)};
}

CommandResult export_array(Session& session, Console& console, std::string_view line,
                           AllocateArray allocate) {
  return array_through(Client(session, {.console = &console}), line, allocate);
}

HitResult on_hit(DebuggerState& state, Debugger& debugger, Console& terminal, ProbeId id, bool is_return) {
  return ask_probe(state, debugger, terminal, id,
                   [&](Probe& probe, const Program& program, Context& context) {
                     return probe.on_hit(program, is_return, context);
                   });
}

HitResult on_notice(DebuggerState& state, Debugger& debugger, Console& terminal, ProbeId id, Notice notice) {
  return ask_probe(state, debugger, terminal, id,
                   [&](Probe& probe, const Program& program, Context& context) {
                     return probe.on_notice(notice, program, context);
                   });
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

FunctionResult run_function(DebuggerState& state, Debugger& debugger, Console& console, std::string_view name,
                            std::string_view line, std::span<const std::int64_t> indices) {
  const std::scoped_lock lock(state.probes.mutex);
  const CancellationScope cancellation(console);
  try {
    Evaluator evaluator = evaluator_at_hit(state, debugger, debugger.program());
    reach_devices(evaluator, state, debugger);
    return {call_function(name, operand_in(Arguments(line, view_options())), indices,
                          {state.session, evaluator, console, debugger})};
  } catch (const std::exception& exception) {
    return {std::nullopt, failure(fmt::format("${}", name), exception)};
  }
}

std::optional<std::vector<Child>> inspect(DebuggerState& state, Debugger& debugger, Console& console,
                                          const std::function<Variable()>& variable,
                                          const PaneRequest& question) {
  if (!state.session.settings.summaries) return std::nullopt;
  return state.panes.lines(question,
                           [&] { return read_lines(state, debugger, console, variable, question); });
}

bool wants_health(const DebuggerState& state, const TypePtr& type) try {
  return state.session.settings.summaries && type && gets_health(type);
} catch (const std::exception&) {
  return false;
}

SummaryPlan plan_summary(DebuggerState& state, std::uint64_t stop_id, bool is_variable) {
  state.budget.enter(stop_id);
  return state.budget.plan(is_variable, state.session.settings);
}

}  // namespace tensorloupe

// Python calls it through ctypes, in the library of any front end.
extern "C" [[gnu::visibility("default")]] void tensorloupe_lend(const char* name,
                                                                const char* description) try {
  tensorloupe::lend_tensor(name, description);
} catch (const std::exception&) {
  return;
}
