#pragma once

#include <lldb/API/LLDB.h>

#include "core/host/debugger.h"
#include "lldb_plugin/sb_breakpoints.h"
#include "lldb_plugin/sb_process.h"

namespace tensorloupe::lldb_plugin {

class LldbDebugger final : public Debugger {
 public:
  // Either may be invalid.
  LldbDebugger(const lldb::SBTarget& target, const lldb::SBFrame& frame)
      : target_(target),
        frame_(frame),
        first_frame_(frame),
        breakpoints_(target, frame),
        process_(target, frame) {}

  Program program() override;
  Variable evaluate(const std::string& expression) override;
  Variable evaluate_without_calls(const std::string& expression) override;
  TypePtr type_of(const std::string& expression) override;
  bool may_have_function(const std::string& name) override;
  std::optional<Frame> frame(std::optional<std::int64_t> level) override;
  std::vector<Local> globals(std::int64_t level) override;
  void select_thread(std::optional<std::int64_t> id) override;
  Call current_call() override;
  std::optional<std::uint64_t> read_register(const std::string& name) override;
  Breakpoints& breakpoints() override { return breakpoints_; }
  Process* process() override { return &process_; }
  TypePtr find_type(const std::string& name) override;
  std::optional<Address> find_symbol(const std::string& name) override;
  std::optional<Address> find_function(const std::string& name) override;
  std::optional<std::string> symbol_at(Address address) override;

 private:
  lldb::SBValue find_variable(const std::string& name);
  lldb::SBValue evaluated(const std::string& expression);

  lldb::SBTarget target_;
  lldb::SBFrame frame_;
  lldb::SBFrame first_frame_;
  LldbBreakpoints breakpoints_;
  LldbProcess process_;
  bool may_run_code_ = true;
};

}  // namespace tensorloupe::lldb_plugin
