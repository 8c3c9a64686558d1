#include <fmt/core.h>

#include <algorithm>
#include <list>

#include "core/base/text.h"
#include "lldb_plugin/sb_console.h"
#include "lldb_plugin/sb_variable.h"

namespace tensorloupe::lldb_plugin {
namespace {

lldb::SBValue at_path(lldb::SBTarget target, const std::string& path) {
  lldb::SBFrame frame = target.GetProcess().GetSelectedThread().GetSelectedFrame();
  if (lldb::SBValue value = frame.GetValueForVariablePath(path.c_str()); value.GetError().Success())
    return value;
  const std::size_t end = std::min(path.find_first_of(".[-"), path.size());
  lldb::SBValue global = target.FindFirstGlobalVariable(path.substr(0, end).c_str());
  return end == path.size() ? global : global.GetValueForExpressionPath(path.c_str() + end);
}

// A pointer's brackets are C's.
bool has_lines(lldb::SBValue value) {
  return !value.GetType().IsPointerType() && value.IsSynthetic() &&
         (value.GetIndexOfChildWithName("[raw]") != UINT32_MAX ||
          value.GetIndexOfChildWithName("[tensor]") != UINT32_MAX);
}

// True stops the command, which then counts as failed.
bool refuse(void* baton, const char** words) try {
  lldb::SBDebugger debugger = lldb::SBDebugger::FindDebuggerWithID(*static_cast<int*>(baton));
  for (; *words != nullptr; ++words) {
    const std::string word = *words;
    const std::string path = word.substr(std::min(word.find_first_not_of("*&"), word.size()));
    for (std::size_t at = path.find('['); at != std::string::npos; at = path.find('[', at + 1)) {
      if (at == 0 || !has_lines(at_path(debugger.GetSelectedTarget(), path.substr(0, at)))) continue;
      const std::string text =
          fmt::format("error: this command cannot index the tensor {}; use tensor-print {}\n",
                      printable(path.substr(0, at)), printable(path));
      write_to(debugger.GetErrorFile(), text);
      return true;
    }
  }
  return false;
} catch (const std::exception&) {
  return false;
}

}  // namespace

void refuse_subscripts_of_lines(lldb::SBDebugger& debugger) {
  static std::list<int> ids;
  int& id = ids.emplace_back(static_cast<int>(debugger.GetID()));
  for (const char* command : {"frame variable", "target variable"})
    debugger.GetCommandInterpreter().SetCommandOverrideCallback(command, refuse, &id);
}

}  // namespace tensorloupe::lldb_plugin
