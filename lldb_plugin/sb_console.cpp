#include "lldb_plugin/sb_console.h"

#include <lldb/API/SBCommandInterpreter.h>
#include <lldb/API/SBError.h>
#include <unistd.h>

#include <cstdio>

#include "core/base/text.h"
#include "lldb_plugin/sb_interrupt.h"

namespace tensorloupe::lldb_plugin {

void write_to(lldb::SBFile file, const std::string& text) {
  if (text.empty()) return;
  std::size_t written = 0;
  file.Write(reinterpret_cast<const std::uint8_t*>(text.data()), text.size(), &written);
  file.Flush();
}

bool LldbConsole::interrupted() {
  return is_at_hit_ ? take_interrupt() : debugger_.GetCommandInterpreter().WasInterrupted();
}

void LldbConsole::show_progress(const std::string& text) {
  FILE* const terminal = debugger_.GetErrorFileHandle();
  if (terminal == nullptr || isatty(fileno(terminal)) == 0) return;
  std::fputs(text.c_str(), terminal);
  std::fflush(terminal);
}

bool LldbConsole::supports_unicode() { return has_utf8_locale(); }

Console::Terminal LldbConsole::terminal() {
  FILE* const output = debugger_.GetOutputFileHandle();
  if (output == nullptr || isatty(fileno(output)) == 0) return {};
  return {debugger_.GetTerminalWidth(), debugger_.GetUseColor()};
}

}  // namespace tensorloupe::lldb_plugin
