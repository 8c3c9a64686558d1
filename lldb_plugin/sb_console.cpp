#include "lldb_plugin/sb_console.h"

#include <langinfo.h>
#include <lldb/API/SBCommandInterpreter.h>
#include <unistd.h>

#include <clocale>
#include <cstdio>

#include "lldb_plugin/sb_interrupt.h"

namespace tensorloupe::lldb_plugin {

bool LldbConsole::interrupted() {
  return is_at_hit_ ? take_interrupt() : debugger_.GetCommandInterpreter().WasInterrupted();
}

void LldbConsole::show_progress(const std::string& text) {
  FILE* const terminal = debugger_.GetErrorFileHandle();
  if (terminal == nullptr || isatty(fileno(terminal)) == 0) return;
  std::fputs(text.c_str(), terminal);
  std::fflush(terminal);
}

// LLDB sets no locale of its own, so this reads the environment as the C library would.
bool LldbConsole::supports_unicode() {
  const locale_t user = newlocale(LC_CTYPE_MASK, "", nullptr);
  if (user == nullptr) return false;
  const bool is_utf8 = std::string_view(nl_langinfo_l(CODESET, user)) == "UTF-8";
  freelocale(user);
  return is_utf8;
}

Console::Terminal LldbConsole::terminal() {
  FILE* const output = debugger_.GetOutputFileHandle();
  if (output == nullptr || isatty(fileno(output)) == 0) return {};
  return {debugger_.GetTerminalWidth(), debugger_.GetUseColor()};
}

}  // namespace tensorloupe::lldb_plugin
