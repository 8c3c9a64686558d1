// What the Python module calls through ctypes where no debugger has loaded us. It holds the GIL meanwhile.
#include "core/commands/entry.h"

namespace tensorloupe {
namespace {

using CheckSignals = int (*)();
using Receive = void (*)(bool succeeded, const void* bytes, std::size_t size);

class PythonConsole final : public SilentConsole {
 public:
  explicit PythonConsole(CheckSignals check_signals) : check_signals_(check_signals) {}

  bool interrupted() override { return has_raised_ = has_raised_ || check_signals_() != 0; }

  // Python must get control back with its exception pending, and run nothing before.
  void answer(Receive receive, bool succeeded, std::span<const std::byte> bytes) const {
    if (!has_raised_) receive(succeeded, bytes.data(), bytes.size());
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

// `name` is a command's, or null for the bytes of an .npy file. `check_signals` is PyErr_CheckSignals.
extern "C" [[gnu::visibility("default")]] void tensorloupe_run_on_files(
    const char* name, const char* line, int (*check_signals)(),
    void (*receive)(bool succeeded, const void* bytes, std::size_t size)) try {
  tensorloupe::PythonConsole console(check_signals);
  if (name != nullptr) {
    const tensorloupe::CommandResult outcome = run_command(tensorloupe::session(), console, name, line);
    return console.answer(receive, outcome.succeeded, std::as_bytes(std::span(outcome.text)));
  }
  const auto [npy, error] = export_array(tensorloupe::session(), console, line);
  console.answer(receive, error.empty(), error.empty() ? std::span(npy) : std::as_bytes(std::span(error)));
} catch (const std::exception&) {
  return;
}
