#include "core/api/client.h"

namespace tensorloupe {
namespace {

class NoDebugger final : public Debugger {
 public:
  Program program() override { return {}; }
  Variable evaluate(const std::string& /*expression*/) override { throw absent(); }
  std::optional<Frame> frame(std::optional<std::int64_t> /*level*/) override { return std::nullopt; }
  Call current_call() override { throw absent(); }
  std::optional<std::uint64_t> read_register(const std::string& /*name*/) override { return std::nullopt; }
  std::optional<Address> find_function(const std::string& /*name*/) override { return std::nullopt; }
  Breakpoints& breakpoints() override { throw absent(); }
  TypePtr find_type(const std::string& /*name*/) override { return nullptr; }
  std::optional<Address> find_symbol(const std::string& /*name*/) override { return std::nullopt; }
  std::optional<std::string> symbol_at(Address /*address*/) override { return std::nullopt; }

 private:
  static Error absent() {
    return {ErrorKind::NoProcess, "there is no debugger", "name a file or a snapshot"};
  }
};

}  // namespace

void Client::run(const std::function<void(const Context&)>& work) const {
  NoDebugger no_debugger;
  SilentConsole no_console;
  Debugger& debugger = ports_.debugger != nullptr ? *ports_.debugger : no_debugger;
  Console& console = ports_.console != nullptr ? *ports_.console : no_console;
  const CancellationScope cancellation(console);
  Evaluator evaluator(debugger, session_.settings.direct_read);
  work({session_, evaluator, console, debugger});
}

}  // namespace tensorloupe
