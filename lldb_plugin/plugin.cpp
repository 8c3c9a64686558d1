// What `plugin load` runs: it registers the commands and the summaries, and loads the Python shim if it can.
#include <dlfcn.h>

#include <cstdio>
#include <cstring>
#include <filesystem>

#include "core/commands/entry.h"
#include "core/target/local_tasks.h"
#include "lldb_plugin/sb_console.h"
#include "lldb_plugin/sb_debugger.h"
#include "lldb_plugin/sb_interrupt.h"
#include "lldb_plugin/sb_notices.h"
#include "lldb_plugin/sb_type.h"
#include "lldb_plugin/sb_variable.h"
#include "lldb_plugin/sb_viewer.h"

namespace tensorloupe::lldb_plugin {
namespace {

constexpr const char* kCategory = "tensorloupe";
constexpr const char* kPaneScript = "tensorloupe_lldb_pane.py";

// The one enabled last is searched first. The shim fills the second.
void enable_summaries(lldb::SBDebugger& debugger, bool enabled) {
  for (const char* name : {kCategory, "tensorloupe-declared"}) {
    lldb::SBTypeCategory category = debugger.CreateCategory(name);
    category.SetEnabled(false);
    category.SetEnabled(enabled);
  }
}

// One process may hold several debuggers.
DebuggerState& state_of(lldb::SBDebugger debugger) { return lasting<DebuggerState>(debugger.GetID()); }

std::uint64_t stop_id_of(lldb::SBValue& value) {
  lldb::SBProcess process = value.GetTarget().GetProcess();
  return std::uint64_t{process.GetUniqueID()} << 32 | process.GetStopID(true);
}

// LLDB has no cheaper look of its own to skip to.
bool is_deferred(lldb::SBValue& value) {
  const bool is_variable = value.GetDeclaration().IsValid() || text_of(value.GetName()).starts_with('$');
  return plan_summary(state_of(value.GetTarget().GetDebugger()), stop_id_of(value), is_variable) !=
         SummaryPlan::Read;
}

std::optional<std::vector<Child>> children_of(lldb::SBValue& value, PaneRequest question) {
  question.stop_id = stop_id_of(value);
  const lldb::SBTarget target = value.GetTarget();
  LldbDebugger host(target, value.GetFrame());
  LldbConsole console(target.GetDebugger());
  return inspect(
      state_of(target.GetDebugger()), host, console, [&] { return variable_from(value, value.GetFrame()); },
      question);
}

template <bool kIsForHealth>
// NOLINTNEXTLINE(performance-unnecessary-value-param): LLDB fixes the signature.
bool write_summary(lldb::SBValue value, lldb::SBTypeSummaryOptions /*options*/, lldb::SBStream& stream) try {
  if (is_deferred(value)) {
    stream.Printf("%s", kDeferral);
    return true;
  }
  const auto children = children_of(value, {.is_for_health = kIsForHealth});
  if (children) stream.Printf("%s", children->front().text.c_str());
  return children.has_value();
} catch (const std::exception&) {
  return false;
}

void add_summaries(lldb::SBDebugger& debugger) {
  lldb::SBTypeCategory category = debugger.CreateCategory(kCategory);
  const auto summary = lldb::SBTypeSummary::CreateWithCallback(
      write_summary<false>, lldb::eTypeOptionCascade | lldb::eTypeOptionHideChildren);
  for (const TypePattern& pattern : type_patterns()) {
    // A summary of ours on a container would replace LLDB's. Its elements find their variable by themselves.
    if (pattern.use != TypePattern::Use::Guarded)
      category.AddTypeSummary(lldb::SBTypeNameSpecifier(pattern.regex.c_str(), true), summary);
  }
  // The shim takes it from here, since only Python can choose types by more than their names.
  category.AddTypeSummary(
      lldb::SBTypeNameSpecifier("tensorloupe::health"),
      lldb::SBTypeSummary::CreateWithCallback(write_summary<true>, lldb::eTypeOptionSkipPointers));
  enable_summaries(debugger, state_of(debugger).session.settings.summaries);
}

// Debian's LLDB 14 cannot find its own Python modules, and then reports success for an import that fails.
bool has_python(lldb::SBDebugger& debugger) {
  if (debugger.GetScriptLanguage() == lldb::eScriptLanguageNone) return false;
  lldb::SBCommandReturnObject result;
  debugger.GetCommandInterpreter().HandleCommand("script --language python -- pass", result);
  return result.Succeeded();
}

// As when both an init file and an IDE's extension load one. The first serves.
bool is_second_copy() {
  Dl_info own{};
  Dl_info first{};
  return dladdr(kCategory, &own) != 0 &&
         dladdr(dlsym(RTLD_DEFAULT, "tensorloupe_list_commands"), &first) != 0 &&
         first.dli_fbase != own.dli_fbase;
}

// The shim's files lie beside this library.
bool import_script(lldb::SBDebugger& debugger, const char* file_name) {
  Dl_info library{};
  if (dladdr(kCategory, &library) == 0) return false;
  std::string quoted;
  for (const char c : (std::filesystem::canonical(library.dli_fname).parent_path() / file_name).string()) {
    if (std::strchr("\"\\`", c) != nullptr) quoted += '\\';
    quoted += c;
  }
  lldb::SBCommandReturnObject result;
  debugger.GetCommandInterpreter().HandleCommand(("command script import \"" + quoted + "\"").c_str(),
                                                 result);
  return result.Succeeded();
}

CommandResult run(lldb::SBDebugger debugger, const lldb::SBTarget& target, const lldb::SBFrame& frame,
                  std::string_view name, std::string_view line) {
  DebuggerState& state = state_of(debugger);
  const Session& session = state.session;
  const Settings before = session.settings;
  LldbDebugger host(target, frame);
  LldbConsole console(debugger);
  CommandResult outcome = run_command(state, host, console, name, line);
  if (outcome.viewer_wakeup.is_open()) start_viewer_thread(debugger, state, std::move(outcome.viewer_wakeup));
  if (outcome.changed_types) {
    add_summaries(debugger);
    if (has_python(debugger)) import_script(debugger, kPaneScript);
  }
  if (session.settings != before) {
    // LLDB keeps a value's summary until the next stop, or until a category changes.
    enable_summaries(debugger, session.settings.summaries);
  }
  return outcome;
}

struct Place {
  lldb::SBDebugger debugger;
  lldb::SBTarget target;
  lldb::SBFrame frame;
};

Place find_place(int debugger_id, std::uint32_t target_index, std::uint32_t thread_index,
                 std::uint32_t frame_index) {
  lldb::SBDebugger debugger = lldb::SBDebugger::FindDebuggerWithID(debugger_id);
  lldb::SBTarget target = debugger.GetTargetAtIndex(target_index);
  return {debugger, target,
          target.GetProcess().GetThreadByIndexID(thread_index).GetFrameAtIndex(frame_index)};
}

// Serves where LLDB has no Python. It gets words with their quotes removed, and cannot complete.
class PlainCommand final : public lldb::SBCommandPluginInterface {
 public:
  explicit PlainCommand(std::string name) : name_(std::move(name)) {}

  bool DoExecute(lldb::SBDebugger debugger, char** words, lldb::SBCommandReturnObject& result) override try {
    std::string line;
    for (; words != nullptr && *words != nullptr; ++words) line += std::string(*words) + " ";
    lldb::SBTarget target = debugger.GetSelectedTarget();
    const CommandResult outcome =
        run(debugger, target, target.GetProcess().GetSelectedThread().GetSelectedFrame(), name_, line);
    if (!outcome.succeeded) {
      result.SetError(outcome.text.c_str());
      return false;
    }
    result.Printf("%s", outcome.text.c_str());  // PutCString would drop an empty last line.
    result.SetStatus(lldb::eReturnStatusSuccessFinishResult);
    return true;
  } catch (const std::exception& exception) {
    result.SetError(exception.what());
    return false;
  }

 private:
  std::string name_;
};

void add_plain_commands(lldb::SBDebugger& debugger) {
  lldb::SBCommandInterpreter interpreter = debugger.GetCommandInterpreter();
  for (const CommandHelp& help : command_help()) {
    // LLDB takes ownership. It rewraps a command's help but not its syntax, and "" stops Enter from repeating
    // it. The result is never destroyed: its destructor is inline, and LLDB's C++ library may not be ours.
    alignas(lldb::SBCommand) std::array<std::byte, sizeof(lldb::SBCommand)> added;
    new (added.data()) lldb::SBCommand(interpreter.AddCommand(help.name.c_str(), new PlainCommand(help.name),
                                                              help.brief.c_str(), help.details.c_str(), ""));
  }
}

template <class Event>
bool ask_probe(const lldb::SBTarget& target, const lldb::SBFrame& frame, ProbeId probe,
               HitResult (*entry)(DebuggerState&, Debugger&, Console&, ProbeId, Event), Event event) {
  lldb::SBDebugger debugger = target.GetDebugger();
  LldbDebugger host(target, frame);
  LldbConsole console(debugger, true);
  const HitResult result = entry(state_of(debugger), host, console, probe, event);
  write_to(debugger.GetOutputFile(), result.text);
  return result.stop;
}

}  // namespace

bool should_stop(const lldb::SBFrame& frame, ProbeId probe, bool is_return) {
  return ask_probe(frame.GetThread().GetProcess().GetTarget(), frame, probe, on_hit, is_return);
}

bool notify(const lldb::SBTarget& target, const lldb::SBFrame& frame, ProbeId probe, Notice notice) {
  return ask_probe(target, frame, probe, on_notice, notice);
}

}  // namespace tensorloupe::lldb_plugin

namespace lldb {

// NOLINTNEXTLINE(misc-use-internal-linkage): LLDB looks this up by name.
[[gnu::visibility("default")]] bool PluginInitialize(SBDebugger debugger) try {
  namespace plugin = tensorloupe::lldb_plugin;
  // Our references to LLDB are weak, if this library serves GDB too.
  if (void (*volatile function)() = &SBDebugger::Terminate; function == nullptr) {
    std::fputs("tensorloupe: this program hides LLDB's functions; have it load liblldb with RTLD_GLOBAL\n",
               stderr);
    return false;
  }
  if (plugin::is_second_copy()) return true;
  plugin::write_to(debugger.GetErrorFile(), tensorloupe::load_user_types());
  plugin::listen_for_lost_lengths(debugger);
  plugin::shield_server_of_shell_hunt();
  plugin::add_summaries(debugger);
  if (plugin::has_python(debugger) && plugin::import_script(debugger, "tensorloupe_lldb.py")) {
    plugin::import_script(debugger, plugin::kPaneScript);
    plugin::import_script(debugger, "tensorloupe_lldb_lanes.py");
    plugin::refuse_subscripts_of_lines(debugger);
  } else {
    plugin::add_plain_commands(debugger);
    plugin::write_to(debugger.GetErrorFile(),
                     "tensorloupe: without Python, LLDB gets the commands and summaries, but no children, "
                     "completion or scripting\n");
  }
  return true;
} catch (const std::exception&) {
  return false;
}

}  // namespace lldb

// What the shim calls through ctypes.
extern "C" {

[[gnu::visibility("default")]] const char* tensorloupe_host_name() try {
  static const std::string name = tensorloupe::own_program_name();
  return name.c_str();
} catch (const std::exception&) {
  return "";
}

[[gnu::visibility("default")]] void tensorloupe_list_commands(void (*add)(const char* name, const char* brief,
                                                                          const char* details)) try {
  for (const auto& help : tensorloupe::command_help())
    add(help.name.c_str(), help.brief.c_str(), help.details.c_str());
} catch (const std::exception&) {
  return;
}

[[gnu::visibility("default")]] void tensorloupe_list_tensor_types(void (*add)(const char* pattern)) try {
  for (const auto& pattern : tensorloupe::type_patterns()) {
    if (pattern.use == tensorloupe::TypePattern::Use::Tensor) add(pattern.regex.c_str());
  }
} catch (const std::exception&) {
  return;
}

// `type` is the C++ object inside a Python SBType. With no module, its layout is LLDB's, which is enough
// here.
[[gnu::visibility("default")]] bool tensorloupe_wants_health(int debugger_id, lldb::SBType* type) try {
  namespace plugin = tensorloupe::lldb_plugin;
  return tensorloupe::wants_health(plugin::state_of(lldb::SBDebugger::FindDebuggerWithID(debugger_id)),
                                   plugin::wrap_type(*type, {}));
} catch (const std::exception&) {
  return false;
}

// The same for an SBValue.
[[gnu::visibility("default")]] bool tensorloupe_defers(lldb::SBValue* value) try {
  return tensorloupe::lldb_plugin::is_deferred(*value);
} catch (const std::exception&) {
  return false;
}

// False if the value is no tensor. A negative `position` asks for every line.
[[gnu::visibility("default")]] bool tensorloupe_inspect(
    lldb::SBValue* value, std::uint64_t value_id, const std::int64_t* path, std::size_t depth,
    std::int64_t position, bool with_texts,
    void (*add)(const char* name, const char* text, std::int64_t child_count, bool is_raw)) try {
  const auto children = tensorloupe::lldb_plugin::children_of(
      *value, {.path = {path, path + depth},
               .with_texts = with_texts,
               .value_id = value_id,
               .position = position < 0 ? std::nullopt : std::optional(position)});
  if (!children) return false;
  for (const tensorloupe::Child& child : *children)
    add(child.name.c_str(), child.text.c_str(), child.child_count,
        child.kind == tensorloupe::Child::Kind::Raw);
  return true;
} catch (const std::exception&) {
  return false;
}

// The numbers name the command's own context, which inside a breakpoint's commands need not be the selected
// one.
[[gnu::visibility("default")]] void tensorloupe_run(int debugger_id, std::uint32_t target_index,
                                                    std::uint32_t thread_index, std::uint32_t frame_index,
                                                    const char* name, const char* line,
                                                    void (*finish)(bool succeeded, const char* text)) try {
  const auto [debugger, target, frame] =
      tensorloupe::lldb_plugin::find_place(debugger_id, target_index, thread_index, frame_index);
  const auto outcome = tensorloupe::lldb_plugin::run(debugger, target, frame, name, line);
  finish(outcome.succeeded, outcome.text.c_str());
} catch (const std::exception& exception) {
  finish(false, exception.what());
}

[[gnu::visibility("default")]] bool tensorloupe_should_stop(int debugger_id, std::uint32_t target_index) try {
  return tensorloupe::lldb_plugin::decide_stop(
      lldb::SBDebugger::FindDebuggerWithID(debugger_id).GetTargetAtIndex(target_index));
} catch (const std::exception&) {
  return true;
}

[[gnu::visibility("default")]] void tensorloupe_array(int debugger_id, std::uint32_t target_index,
                                                      std::uint32_t thread_index, std::uint32_t frame_index,
                                                      const char* line, tensorloupe::AllocateArray allocate,
                                                      void (*finish)(bool succeeded, const char* text)) try {
  namespace plugin = tensorloupe::lldb_plugin;
  const auto [debugger, target, frame] =
      plugin::find_place(debugger_id, target_index, thread_index, frame_index);
  plugin::LldbDebugger host(target, frame);
  plugin::LldbConsole console(debugger);
  const auto outcome = tensorloupe::export_array(plugin::state_of(debugger), host, console, line, allocate);
  finish(outcome.succeeded, outcome.text.c_str());
} catch (const std::exception& exception) {
  finish(false, exception.what());
}
}
