#pragma once

#include <optional>
#include <string>

#include "core/base/cancellation.h"
#include "core/base/error.h"

namespace tensorloupe {

// Port: the user's terminal while a command runs. Only the command's thread may call. A command's result
// is returned to the front end, not written here.
class Console : public CancellationSource {
 public:
  // Writes transient text at once, without a newline. Does nothing where there is no terminal.
  // It never throws.
  virtual void show_progress(const std::string& text) = 0;

  virtual bool supports_unicode() = 0;

  // Where a command's result goes.
  struct Terminal {
    std::optional<std::int64_t> columns;  // Absent if it is no terminal.
    bool has_color = false;               // As far as the debugger's own settings go.
  };
  virtual Terminal terminal() = 0;
};

// For work that no terminal shows.
class SilentConsole : public Console {
 public:
  bool interrupted() override { return false; }
  void show_progress(const std::string& /*text*/) override {}
  bool supports_unicode() override { return false; }
  Terminal terminal() override { return {}; }
};

}  // namespace tensorloupe
