#include "gdb/bridge.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "core/commands/entry.h"
#include "gdb/remote_ports.h"

namespace tensorloupe::gdb {
namespace {

// A GDB process is one debugger.
DebuggerState& state() {
  static DebuggerState the_state;
  return the_state;
}

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json help_of(const std::vector<CommandHelp>& all) {
  Json list = Json::array();
  for (const CommandHelp& help : all)
    list.push_back({{"name", help.name}, {"help", help.brief + "\n\n" + help.details}});
  return list;
}

// JSON has no NaN and no infinity, so a double goes as its bits.
Json reply_for(const FunctionResult& outcome) {
  if (!outcome.value) return {{"error", outcome.error}};
  if (const auto* real = std::get_if<double>(&*outcome.value))
    return {{"bits", std::bit_cast<std::uint64_t>(*real)}};
  if (const auto* integer = std::get_if<std::int64_t>(&*outcome.value)) return {{"integer", *integer}};
  return {{"integer", std::get<std::uint64_t>(*outcome.value)}};
}

Json patterns() {
  constexpr auto kUses = std::to_array({"tensor", "standard", "guarded"});
  Json list = Json::array();
  for (const TypePattern& pattern : type_patterns())
    list.push_back(Json::array({pattern.regex, kUses.at(static_cast<std::size_t>(pattern.use))}));
  return list;
}

Json start() {
  const std::string complaints = load_user_types();
  return {{"commands", help_of(command_help())},
          {"functions", help_of(function_help())},
          {"patterns", patterns()},
          {"deferral", kDeferral},
          {"complaints", complaints}};
}

Json lines_of(const std::optional<std::vector<Child>>& children) {
  if (!children) return nullptr;
  constexpr auto kKinds = std::to_array({"value", "folder", "raw"});
  Json lines = Json::array();
  for (const Child& child : *children)
    lines.push_back(
        {child.name, child.text, child.child_count, kKinds.at(static_cast<std::size_t>(child.kind))});
  return lines;
}

// GDB 13 crashes at its exit if an event is still posted: a static destructor releases that after Python has
// ended. Nothing can take an event back, and GDB's own clean-up is done before it calls `exit`.
void skip_destructors(int status) {
  static const int exit_status = status;
  std::ignore = std::atexit([] {
    std::fflush(nullptr);
    std::_Exit(exit_status);
  });
}

Json serve(const Json& request, const Channel& channel) {
  const std::string operation = request.at("op");
  if (operation == "start") return start();
  RemoteDebugger debugger(channel, request);
  RemoteConsole console(channel);
  if (operation == "hit" || operation == "return") {
    const HitResult result = on_hit(state(), debugger, console, request.at("probe"), operation == "return");
    if (!result.stop && result.text.empty()) return Json::object();
    return {{"stop", result.stop}, {"text", result.text}};
  }
  if (operation == "notice") {
    const HitResult result = on_notice(state(), debugger, console, request.at("probe"), request.at("notice"));
    return {{"stop", result.stop}, {"text", result.text}, {"needs_all_threads", result.needs_all_threads}};
  }
  if (operation == "serve_viewer") {
    serve_viewer(state(), debugger, {request.at("stop"), request.at("revision"), request.at("is_running")});
    return Json::object();
  }
  if (operation == "stop_viewer") {
    stop_viewer(state());
    return Json::object();
  }
  if (operation == "skip_destructors") {
    skip_destructors(request.at("status"));
    return Json::object();
  }
  if (operation == "inspect") {
    PaneRequest question{request.at("path"), request.at("texts"), request.at("stop"), request.at("value"),
                         request.at("revision")};
    if (const Json& position = request.at("position"); !position.is_null()) question.position = position;
    return {{"children",
             lines_of(inspect(state(), debugger, console, [&] { return debugger.subject(); }, question))}};
  }
  if (operation == "array") {
    const ArrayResult array = export_array(state(), debugger, console, request.at("line").get<std::string>());
    if (!array.error.empty()) return {{"error", array.error}};
    channel.ask({{"op", "receive"},
                 {"source", reinterpret_cast<std::uintptr_t>(array.npy.data())},
                 {"size", array.npy.size()}});
    return Json::object();
  }
  const std::string name = request.at("name");
  const std::string line = request.at("line");
  if (operation == "complete") return {{"words", or_null(complete(state().session, name, line))}};
  if (operation == "function")
    return reply_for(
        run_function(state(), debugger, console, name, line, request.at("indices").get<Shape>()));

  CommandResult outcome = run_command(state(), debugger, console, name, line);
  Json reply{{outcome.succeeded ? "output" : "error", outcome.text}};
  if (outcome.changed_types) reply["patterns"] = patterns();
  if (outcome.viewer_wakeup.is_open()) reply["viewer_wakeup"] = outcome.viewer_wakeup.release();
  return reply;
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

int tensorloupe_plan(std::uint64_t stop_id, bool is_variable) try {
  return static_cast<int>(tensorloupe::plan_summary(tensorloupe::gdb::state(), stop_id, is_variable));
} catch (const std::exception&) {
  return 0;
}

void tensorloupe_reply(void* reply, const char* text) { *static_cast<char**>(reply) = strdup(text); }

void tensorloupe_free(char* text) { std::free(text); }
