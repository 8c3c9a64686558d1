#include "gdb/bridge.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "core/commands/entry.h"
#include "gdb/remote_ports.h"

namespace tensorloupe::gdb {
namespace {

class RemoteConsole final : public Console {
 public:
  explicit RemoteConsole(Channel channel) : channel_(channel) {}

  // Python raises a pending KeyboardInterrupt in the first callback that it runs, so any question would do.
  bool interrupted() override { return interrupted_ || channel_.ask("interrupted"); }
  bool supports_unicode() override { return channel_.ask("supports_unicode"); }

  void show_progress(const std::string& text) override try {
    channel_.ask("progress", text);
  } catch (const std::exception&) {
    interrupted_ = true;
  }

  Terminal terminal() override {
    const Json reply = channel_.ask("terminal");
    return {unless_null<std::int64_t>(reply.at("columns")), reply.at("color")};
  }

 private:
  Channel channel_;
  bool interrupted_ = false;
};

// A GDB process is one debugger.
DebuggerState& state() {
  static DebuggerState the_state;
  return the_state;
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

// GDB 13 crashes at its exit if an event is still posted: the static list in its run-on-main-thread.c
// releases that after Python has ended. Later releases clear the list first. For the others there is no
// supported way: only `gdb.post_event` reaches GDB's thread from another, and Python can neither take an
// event back nor run the event loop. GDB's own clean-up is done before it calls `exit`, so only static
// destructors are lost.
void skip_destructors(int status) {
  static const int exit_status = status;
  std::ignore = std::atexit([] {
    std::fflush(nullptr);
    std::_Exit(exit_status);
  });
}

Json serve(const char* text, const Channel& channel) try {
  const Json request = Json::parse(text);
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
    return {{"stop", result.stop}, {"text", result.text}};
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
    question.position = unless_null<std::int64_t>(request.at("position"));
    question.is_for_health = request.contains("health");
    return {{"children",
             lines_of(inspect(state(), debugger, console, [&] { return debugger.subject(); }, question))}};
  }
  if (operation == "wants_health") return {{"answer", wants_health(state(), debugger.subject().type)}};
  if (operation == "array") {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const auto allocate = reinterpret_cast<AllocateArray>(request.at("allocate").get<std::uintptr_t>());
    const CommandResult outcome =
        export_array(state(), debugger, console, request.at("line").get<std::string>(), allocate);
    return {{outcome.succeeded ? "output" : "error", outcome.text}};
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
} catch (const std::exception& exception) {
  return {{"error", exception.what()}};
}

}  // namespace
}  // namespace tensorloupe::gdb

char* tensorloupe_call(const char* request, tensorloupe_ask ask, tensorloupe_read read) try {
  return strdup(tensorloupe::gdb::to_text(tensorloupe::gdb::serve(request, {ask, read})).c_str());
} catch (const std::exception&) {
  return nullptr;
}

int tensorloupe_plan(std::uint64_t stop_id, bool is_variable) try {
  return static_cast<int>(tensorloupe::plan_summary(tensorloupe::gdb::state(), stop_id, is_variable));
} catch (const std::exception&) {
  return 0;
}

void tensorloupe_reply(void* reply, const char* text) { *static_cast<char**>(reply) = strdup(text); }

void tensorloupe_free(char* text) { std::free(text); }
