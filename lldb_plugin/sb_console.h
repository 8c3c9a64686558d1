#pragma once

#include <lldb/API/SBDebugger.h>
#include <lldb/API/SBFile.h>

#include "core/host/console.h"

namespace tensorloupe::lldb_plugin {

void write_to(lldb::SBFile file, const std::string& text);

class LldbConsole final : public Console {
 public:
  explicit LldbConsole(const lldb::SBDebugger& debugger, bool is_at_hit = false)
      : debugger_(debugger), is_at_hit_(is_at_hit) {}

  bool interrupted() override;
  void show_progress(const std::string& text) override;
  bool supports_unicode() override;
  Terminal terminal() override;

 private:
  lldb::SBDebugger debugger_;
  bool is_at_hit_;
};

}  // namespace tensorloupe::lldb_plugin
