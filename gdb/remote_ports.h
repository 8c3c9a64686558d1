#pragma once

#include <nlohmann/json.hpp>

#include "core/host/console.h"
#include "core/host/debugger.h"
#include "gdb/bridge.h"

// The core's ports, each call of which is a question to gdb/tensorloupe_gdb/host.py.
namespace tensorloupe::gdb {

using Json = nlohmann::json;

std::string to_text(const Json& json);

struct Channel {
  tensorloupe_ask ask_callback;
  tensorloupe_read read_callback;

  // Throws what GDB threw, as an Error.
  Json ask(const Json& question) const;
};

class RemoteBreakpoints final : public Breakpoints {
 public:
  explicit RemoteBreakpoints(Channel channel) : channel_(channel) {}

  Placed add(const std::string& location, ProbeId probe) override;
  void add_hidden(Address address, ProbeId probe) override;
  void remove_hidden(Address address, ProbeId probe) override;
  Placed watch(Range range, const std::string& c_type, ProbeId probe) override;
  void remove(ProbeId probe) override;
  bool exists(ProbeId probe) override;

 private:
  Channel channel_;
};

class RemoteProcess final : public Process {
 public:
  explicit RemoteProcess(Channel channel) : channel_(channel) {}

  void subscribe(ProbeId probe) override;
  void subscribe_to_signals(ProbeId probe) override;
  void pass_signal(bool passes) override;
  std::optional<int> signal_code() override;
  void clear_hidden(ProbeId probe) override;
  std::uint64_t stop_number() override;
  std::vector<Module> modules() override;
  std::optional<Address> text_address(const Module& module) override;
  std::vector<Thread> threads() override;
  std::vector<StackFrame> backtrace(std::int64_t thread, std::int64_t limit) override;
  std::uint32_t read_float_register(std::int64_t thread, const std::string& name) override;
  void write_mxcsr(std::int64_t thread, std::uint32_t value) override;
  std::vector<std::byte> read_vector_register(const std::string& name) override;
  Instruction instruction_at(Address address) override;

 private:
  Channel channel_;
};

class RemoteDebugger : public Debugger {
 public:
  // A hit spares the questions by bringing "run_id", "thread_id", "pc", and perhaps "sp", "call" and "frame".
  // Its "variables" go by their names, or for an argument of that frame by "#" and its number.
  RemoteDebugger(Channel channel, const Json& request)
      : channel_(channel), request_(request), breakpoints_(channel), process_(channel) {}

  Program program() override;
  Variable evaluate(const std::string& expression) override;
  Variable evaluate_without_calls(const std::string& expression) override;
  TypePtr type_of(const std::string& expression) override;
  std::optional<Frame> frame(std::optional<std::int64_t> level) override;
  std::vector<Local> globals(std::int64_t level) override;
  void select_thread(std::optional<std::int64_t> id) override;
  Call current_call() override;
  std::optional<std::uint64_t> read_register(const std::string& name) override;
  Breakpoints& breakpoints() override { return breakpoints_; }
  Process* process() override { return &process_; }
  TypePtr find_type(const std::string& name) override;
  std::optional<Address> find_symbol(const std::string& name) override;
  std::optional<Address> find_function(const std::string& name) override { return find_symbol(name); }
  std::optional<std::string> symbol_at(Address address) override;

  // The value that GDB wants a summary of.
  Variable subject() const;

 private:
  std::vector<Local> locals_from(const Json& listed);
  // Null unless the request has it.
  const Json* brought(const char* key) const;
  const Json* brought_variable(const std::string& name) const;

  Variable variable_from(const Json& reply) const;

  Channel channel_;
  const Json& request_;
  RemoteBreakpoints breakpoints_;
  RemoteProcess process_;
  Machine machine_;
  bool is_elsewhere_ = false;  // Another thread than that of the hit is selected.
};

class RemoteConsole final : public Console {
 public:
  explicit RemoteConsole(Channel channel) : channel_(channel) {}

  bool interrupted() override;
  void show_progress(const std::string& text) override;
  bool supports_unicode() override;
  Terminal terminal() override;

 private:
  Channel channel_;
  bool interrupted_ = false;
};

}  // namespace tensorloupe::gdb
