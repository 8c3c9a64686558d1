// Each call is a question to gdb/tensorloupe_gdb/probes.py, hidden.py, notices.py, process.py or
// calls.py.
#include "core/base/mapped.h"
#include "gdb/remote_ports.h"

namespace tensorloupe::gdb {
namespace {

class RemoteControl final : public Breakpoints, public Process, public Caller {
 public:
  explicit RemoteControl(Channel channel) : channel_(channel) {}

  Placed add(const std::string& location, ProbeId probe) override {
    const Json reply = channel_.ask("probe_add", location, probe);
    return {reply.at("number"), reply.at("pending")};
  }
  Placed watch(Range range, const std::string& c_type, ProbeId probe) override {
    return {channel_.ask("probe_watch", range.begin, c_type, probe), false};
  }
  void add_hidden(Address address, ProbeId probe) override { channel_.ask("hidden_add", address, probe); }
  void remove_hidden(Address address, ProbeId probe) override {
    channel_.ask("hidden_remove", address, probe);
  }
  void remove(ProbeId probe) override { channel_.ask("probe_remove", probe); }
  bool exists(ProbeId probe) override { return channel_.ask("probe_exists", probe); }

  void subscribe(ProbeId probe) override { channel_.ask("notice_subscribe", probe); }
  void subscribe_to_signals(ProbeId probe) override { channel_.ask("notice_signals", probe); }
  std::optional<std::string> launch_variable(const std::string& name) override {
    return unless_null<std::string>(channel_.ask("process_launch_variable", name));
  }
  void set_launch_variable(const std::string& name, const std::optional<std::string>& value) override {
    channel_.ask("process_set_launch_variable", name, value ? Json(*value) : Json());
  }
  void pass_signal(bool passes) override { channel_.ask("notice_pass", passes); }
  std::optional<int> signal_code() override { return unless_null<int>(channel_.ask("process_signal_code")); }
  void clear_hidden(ProbeId probe) override { channel_.ask("hidden_clear", probe); }
  std::uint64_t stop_number() override { return channel_.ask("process_stop_number"); }

  std::vector<Module> modules() override {
    return mapped(channel_.ask("process_modules"),
                  [](const Json& module) { return Module{module.at(0), module.at(1)}; });
  }

  std::optional<Address> text_address(const Module& module) override {
    return unless_null<Address>(channel_.ask("process_text_address", module.id));
  }

  std::vector<Thread> threads() override {
    return mapped(channel_.ask("process_threads"),
                  [](const Json& thread) { return Thread{thread.at(0), thread.at(1)}; });
  }

  std::vector<StackFrame> backtrace(std::int64_t thread, std::int64_t limit) override {
    std::vector<StackFrame> frames;
    for (const Json& frame : channel_.ask("process_backtrace", thread, limit))
      frames.push_back(
          {frame.at(0), frame.at(1), frame.at(2), frame.at(3), frame.at(4), frame.at(5), frame.at(6)});
    return frames;
  }

  std::uint32_t read_float_register(std::int64_t thread, const std::string& name) override {
    return channel_.ask("process_float_register", thread, name);
  }
  void write_mxcsr(std::int64_t thread, std::uint32_t value) override {
    channel_.ask("process_write_mxcsr", thread, value);
  }
  std::vector<std::byte> read_vector_register(const std::string& name) override {
    return channel_.ask("process_vector_register", name);
  }

  Caller* caller() override { return this; }
  std::uint64_t move_count() override { return channel_.ask("calls_move_count"); }
  void begin_calls() override { channel_.ask("calls_begin"); }
  void end_calls() override { channel_.ask("calls_end"); }
  Outcome call(Address function, std::span<const std::uint64_t> arguments, Threads threads,
               std::chrono::milliseconds limit) override {
    const Json reply = channel_.ask("calls_make", function, std::vector(arguments.begin(), arguments.end()),
                                    threads == Threads::All, limit.count());
    return {reply.at(0), reply.at(1), reply.at(2)};
  }

 private:
  Channel channel_;
};

// Every call into the core has the same channel.
RemoteControl& control_over(Channel channel) {
  static RemoteControl control(channel);
  return control;
}

}  // namespace

Breakpoints& RemoteDebugger::breakpoints() { return control_over(channel_); }
Process* RemoteDebugger::process() { return &control_over(channel_); }

}  // namespace tensorloupe::gdb
