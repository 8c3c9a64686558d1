// What the Python module calls through ctypes where no debugger has loaded us. It holds the GIL meanwhile.
#include "core/commands/entry.h"

namespace tensorloupe {
namespace {

using CheckSignals = int (*)();
using Finish = void (*)(bool succeeded, const char* text);

class PythonConsole final : public SilentConsole {
 public:
  explicit PythonConsole(CheckSignals check_signals) : check_signals_(check_signals) {}

  bool interrupted() override { return has_raised_ = has_raised_ || check_signals_() != 0; }

  // Python must get control back with its exception pending, and run nothing before.
  void answer(Finish finish, const CommandResult& outcome) const {
    if (!has_raised_) finish(outcome.succeeded, outcome.text.c_str());
  }

 private:
  CheckSignals check_signals_;
  bool has_raised_ = false;
};

Session& session() {
  static Session the_session;
  return the_session;
}

}  // namespace
}  // namespace tensorloupe

// `name` is a command's, or null for a copy into the array that `allocate` makes. `check_signals` is
// PyErr_CheckSignals.
extern "C" [[gnu::visibility("default")]] void tensorloupe_run_on_files(
    const char* name, const char* line, tensorloupe::AllocateArray allocate, int (*check_signals)(),
    void (*finish)(bool succeeded, const char* text)) try {
  tensorloupe::PythonConsole console(check_signals);
  tensorloupe::Session& session = tensorloupe::session();
  console.answer(finish, name != nullptr ? run_command(session, console, name, line)
                                         : export_array(session, console, line, allocate));
} catch (const std::exception&) {
  return;
}
