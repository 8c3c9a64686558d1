// What `plugin load` runs: it registers the commands and the summaries, and loads the Python shim if it can.
#include <dlfcn.h>

#include <cstring>
#include <filesystem>
#include <map>
#include <mutex>

#include "core/commands/entry.h"
#include "lldb_plugin/sb_console.h"
#include "lldb_plugin/sb_debugger.h"
#include "lldb_plugin/sb_variable.h"

namespace tensorloupe::lldb_plugin {
namespace {

constexpr const char* kCategory = "tensorloupe";

// The one enabled last is searched first. The shim fills the second.
void enable_summaries(lldb::SBDebugger& debugger, bool enabled) {
  for (const char* name : {kCategory, "tensorloupe-declared"}) {
    lldb::SBTypeCategory category = debugger.CreateCategory(name);
    category.SetEnabled(false);
    category.SetEnabled(enabled);
  }
}

// One process may hold several debuggers.
Session& session_of(lldb::SBDebugger debugger) {
  static std::mutex mutex;
  static std::map<lldb::user_id_t, Session> sessions;
  const std::scoped_lock lock(mutex);
  return sessions[debugger.GetID()];
}

Outcome run(lldb::SBDebugger debugger, const lldb::SBTarget& target, const lldb::SBFrame& frame,
            std::string_view name, std::string_view line) {
  Session& session = session_of(debugger);
  const Settings before = session.settings;
  LldbDebugger host(target, frame);
  LldbConsole console(debugger);
  Outcome outcome = run_command(session, host, console, name, line);
  if (session.settings != before) {
    // LLDB keeps a value's summary until the next stop, or until a category changes.
    enable_summaries(debugger, session.settings.summaries);
  }
  return outcome;
}

// Serves where LLDB has no Python. It gets words with their quotes removed, and cannot complete.
class PlainCommand final : public lldb::SBCommandPluginInterface {
 public:
  explicit PlainCommand(std::string name) : name_(std::move(name)) {}

  bool DoExecute(lldb::SBDebugger debugger, char** words, lldb::SBCommandReturnObject& result) override try {
    std::string line;
    for (; words != nullptr && *words != nullptr; ++words) line += std::string(*words) + " ";
    lldb::SBTarget target = debugger.GetSelectedTarget();
    const Outcome outcome =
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

// NOLINTNEXTLINE(performance-unnecessary-value-param): LLDB fixes the signature.
bool write_summary(lldb::SBValue value, lldb::SBTypeSummaryOptions /*options*/, lldb::SBStream& stream) try {
  const lldb::SBTarget target = value.GetTarget();
  LldbDebugger host(target, value.GetFrame());
  const auto summary = summarize(session_of(target.GetDebugger()), host,
                                 [&] { return variable_from(value, value.GetFrame()); });
  if (summary) stream.Printf("%s", summary->c_str());
  return summary.has_value();
} catch (const std::exception&) {
  return false;
}

void add_summaries(lldb::SBDebugger& debugger) {
  lldb::SBTypeCategory category = debugger.CreateCategory(kCategory);
  const auto summary = lldb::SBTypeSummary::CreateWithCallback(
      write_summary, lldb::eTypeOptionCascade | lldb::eTypeOptionHideChildren);
  for (const std::string& pattern : summarized_types())
    category.AddTypeSummary(lldb::SBTypeNameSpecifier(pattern.c_str(), true), summary);
  enable_summaries(debugger, session_of(debugger).settings.summaries);
}

// The shim's files lie beside this library.
bool import_script(lldb::SBDebugger& debugger, const char* file_name) {
  Dl_info library{};
  if (debugger.GetScriptLanguage() == lldb::eScriptLanguageNone || dladdr(kCategory, &library) == 0)
    return false;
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

void add_plain_commands(lldb::SBDebugger& debugger) {
  lldb::SBCommandInterpreter interpreter = debugger.GetCommandInterpreter();
  for (const CommandHelp& help : command_help()) {
    // LLDB takes ownership. It rewraps a command's help but not its syntax, and "" stops Enter from repeating
    // it.
    interpreter.AddCommand(help.name.c_str(), new PlainCommand(help.name), help.brief.c_str(),
                           help.details.c_str(), "");
  }
}

}  // namespace
}  // namespace tensorloupe::lldb_plugin

namespace lldb {

// NOLINTNEXTLINE(misc-use-internal-linkage): LLDB looks this up by name.
[[gnu::visibility("default")]] bool PluginInitialize(SBDebugger debugger) try {
  namespace plugin = tensorloupe::lldb_plugin;
  plugin::add_summaries(debugger);
  if (!plugin::import_script(debugger, "tensorloupe_lldb.py")) plugin::add_plain_commands(debugger);
  plugin::import_script(debugger, "tensorloupe_lldb_declared.py");
  return true;
} catch (const std::exception&) {
  return false;
}

}  // namespace lldb

// What the shim calls through ctypes.
extern "C" {

[[gnu::visibility("default")]] void tensorloupe_list_commands(void (*add)(const char* name, const char* brief,
                                                                          const char* details)) try {
  for (const auto& help : tensorloupe::command_help())
    add(help.name.c_str(), help.brief.c_str(), help.details.c_str());
} catch (const std::exception&) {
  return;
}

// The numbers name the command's own context, which inside a breakpoint's commands need not be the selected
// one.
[[gnu::visibility("default")]] void tensorloupe_run(int debugger_id, std::uint32_t target_index,
                                                    std::uint32_t thread_index, std::uint32_t frame_index,
                                                    const char* name, const char* line,
                                                    void (*finish)(bool succeeded, const char* text)) try {
  lldb::SBDebugger debugger = lldb::SBDebugger::FindDebuggerWithID(debugger_id);
  lldb::SBTarget target = debugger.GetTargetAtIndex(target_index);
  const lldb::SBFrame frame =
      target.GetProcess().GetThreadByIndexID(thread_index).GetFrameAtIndex(frame_index);
  const auto outcome = tensorloupe::lldb_plugin::run(debugger, target, frame, name, line);
  finish(outcome.succeeded, outcome.text.c_str());
} catch (const std::exception& exception) {
  finish(false, exception.what());
}
}
