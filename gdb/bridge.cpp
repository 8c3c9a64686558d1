#include "gdb/bridge.h"

#include <cstdlib>
#include <cstring>

#include "core/commands/entry.h"
#include "gdb/remote_ports.h"

namespace tensorloupe::gdb {
namespace {

// A GDB process is one debugger.
Session& session() {
  static Session the_session;
  return the_session;
}

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json describe() {
  Json commands = Json::array();
  for (const CommandHelp& help : command_help())
    commands.push_back({{"name", help.name}, {"help", help.brief + "\n\n" + help.details}});
  return {{"commands", commands}, {"patterns", summarized_types()}};
}

Json serve(const Json& request, const Channel& channel) {
  const std::string operation = request.at("op");
  if (operation == "describe") return describe();
  RemoteDebugger debugger(channel);
  if (operation == "summarize") {
    return {{"summary", or_null(summarize(session(), debugger, [&] { return debugger.subject(); }))}};
  }
  const std::string name = request.at("name");
  const std::string line = request.at("line");
  if (operation == "complete") return {{"words", or_null(complete(session(), name, line))}};

  RemoteConsole console(channel);
  const Outcome outcome = run_command(session(), debugger, console, name, line);
  return {{outcome.succeeded ? "output" : "error", outcome.text}};
}

Json serve_or_explain(const char* request, const Channel& channel) {
  try {
    return serve(Json::parse(request), channel);
  } catch (const std::exception& exception) {
    return {{"error", exception.what()}};
  }
}

}  // namespace
}  // namespace tensorloupe::gdb

char* tensorloupe_call(const char* request, tensorloupe_ask ask, tensorloupe_read read) {
  try {
    return strdup(
        tensorloupe::gdb::to_text(tensorloupe::gdb::serve_or_explain(request, {ask, read})).c_str());
  } catch (const std::exception&) {
    return nullptr;
  }
}

void tensorloupe_reply(void* reply, const char* text) { *static_cast<char**>(reply) = strdup(text); }

void tensorloupe_free(char* text) { std::free(text); }
