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
  TypePtr find_type(const std::string& name) override;
  std::optional<Address> find_symbol(const std::string& name) override;
  std::optional<std::string> symbol_at(Address address) override;

 private:
  lldb::SBValue find_variable(const std::string& name);

  lldb::SBTarget target_;
  lldb::SBFrame frame_;
};

}  // namespace tensorloupe::lldb_plugin
