// Each call is a question to gdb/tensorloupe_gdb/process.py or notices.py.
#include "gdb/remote_ports.h"

namespace tensorloupe::gdb {

void RemoteProcess::subscribe(ProbeId probe) { channel_.ask({{"op", "notice_subscribe"}, {"probe", probe}}); }

void RemoteProcess::subscribe_to_signals(ProbeId probe) {
  channel_.ask({{"op", "notice_signals"}, {"probe", probe}});
}

void RemoteProcess::pass_signal(bool passes) { channel_.ask({{"op", "notice_pass"}, {"passes", passes}}); }

std::optional<int> RemoteProcess::signal_code() {
  const Json reply = channel_.ask({{"op", "process_signal_code"}});
  return reply.is_null() ? std::nullopt : std::optional(reply.get<int>());
}

void RemoteProcess::clear_hidden(ProbeId probe) { channel_.ask({{"op", "hidden_clear"}, {"probe", probe}}); }

std::uint64_t RemoteProcess::stop_number() { return channel_.ask({{"op", "process_stop_number"}}); }

std::vector<Module> RemoteProcess::modules() {
  std::vector<Module> modules;
  for (const Json& module : channel_.ask({{"op", "process_modules"}}))
    modules.push_back({module.at(0), module.at(1)});
  return modules;
}

std::optional<Address> RemoteProcess::text_address(const Module& module) {
  const Json reply = channel_.ask({{"op", "process_text_address"}, {"module", module.id}});
  return reply.is_null() ? std::nullopt : std::optional(Address{reply});
}

std::vector<Thread> RemoteProcess::threads() {
  std::vector<Thread> threads;
  for (const Json& thread : channel_.ask({{"op", "process_threads"}}))
    threads.push_back({thread.at(0), thread.at(1)});
  return threads;
}

std::vector<StackFrame> RemoteProcess::backtrace(std::int64_t thread, std::int64_t limit) {
  std::vector<StackFrame> frames;
  for (const Json& frame : channel_.ask({{"op", "process_backtrace"}, {"thread", thread}, {"limit", limit}}))
    frames.push_back(
        {{frame.at(0)}, {frame.at(1)}, frame.at(2), frame.at(3), frame.at(4), frame.at(5), frame.at(6)});
  return frames;
}

std::uint32_t RemoteProcess::read_float_register(std::int64_t thread, const std::string& name) {
  return channel_.ask({{"op", "process_float_register"}, {"thread", thread}, {"name", name}});
}

void RemoteProcess::write_mxcsr(std::int64_t thread, std::uint32_t value) {
  channel_.ask({{"op", "process_write_mxcsr"}, {"thread", thread}, {"value", value}});
}

std::vector<std::byte> RemoteProcess::read_vector_register(const std::string& name) {
  return channel_.ask({{"op", "process_vector_register"}, {"name", name}});
}

Instruction RemoteProcess::instruction_at(Address address) {
  const Json reply = channel_.ask({{"op", "process_instruction"}, {"address", address.value}});
  return {reply.at(0), reply.at(1)};
}

}  // namespace tensorloupe::gdb
