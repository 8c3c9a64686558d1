#pragma once

#include <lldb/API/LLDB.h>

#include "core/host/console.h"
#include "core/host/debugger.h"

namespace tensorloupe::lldb_plugin {

class LldbDebugger final : public Debugger {
 public:
  // Either may be invalid.
  LldbDebugger(const lldb::SBTarget& target, const lldb::SBFrame& frame) : target_(target), frame_(frame) {}

  Program program() override;
  Variable evaluate(const std::string& expression) override;

  // Throws if LLDB could not find the value.
  Variable variable_from(lldb::SBValue value);

 private:
  Machine machine();
  lldb::SBValue find_variable(const std::string& name);
  lldb::SBModule module_of(lldb::SBValue value);
  std::shared_ptr<BufferMemory> bytes_of(lldb::SBValue value, const TypePtr& type);

  lldb::SBTarget target_;
  lldb::SBFrame frame_;
};

class LldbConsole final : public Console {
 public:
  explicit LldbConsole(const lldb::SBDebugger& debugger) : debugger_(debugger) {}

  bool interrupted() override;
  void show_progress(const std::string& text) override;
  bool supports_unicode() override;

 private:
  lldb::SBDebugger debugger_;
};

}  // namespace tensorloupe::lldb_plugin
