#pragma once

#include <lldb/API/LLDB.h>

#include "core/host/process.h"
#include "lldb_plugin/sb_caller.h"

namespace tensorloupe::lldb_plugin {

class LldbProcess final : public Process {
 public:
  LldbProcess(const lldb::SBTarget& target, const lldb::SBFrame& frame)
      : target_(target), frame_(frame), caller_(target, frame) {}

  // These three are in sb_notices.cpp.
  void subscribe(ProbeId probe) override;
  void subscribe_to_signals(ProbeId probe) override;
  void pass_signal(bool passes) override;

  std::optional<std::string> launch_variable(const std::string& name) override;
  void set_launch_variable(const std::string& name, const std::optional<std::string>& value) override;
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
  Caller* caller() override { return &caller_; }

 private:
  lldb::SBValue register_of(std::int64_t thread, const char* name);

  lldb::SBTarget target_;
  lldb::SBFrame frame_;
  LldbCaller caller_;
};

}  // namespace tensorloupe::lldb_plugin
