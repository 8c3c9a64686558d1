#pragma once

#include <lldb/API/LLDB.h>

#include "core/host/debugger.h"

namespace tensorloupe::lldb_plugin {

class LldbDebugger final : public Debugger {
 public:
  // Either may be invalid.
  LldbDebugger(const lldb::SBTarget& target, const lldb::SBFrame& frame) : target_(target), frame_(frame) {}

  Program program() override;
  Variable evaluate(const std::string& expression) override;

 private:
  lldb::SBValue find_variable(const std::string& name);

  lldb::SBTarget target_;
  lldb::SBFrame frame_;
};

}  // namespace tensorloupe::lldb_plugin
