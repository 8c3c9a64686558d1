// Any line, for any command that writes no file, gives its output or one line of error. With Ctrl-C held
// down, it does so soon.
#include <cstdlib>

#include "core/base/text.h"
#include "tests/core/fake_host.h"

// NOLINTNEXTLINE(misc-use-internal-linkage): libFuzzer calls this.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tensorloupe;
  const std::string text(reinterpret_cast<const char*>(data), size);
  const std::string name = text.substr(0, text.find(' '));
  const std::string line = text.substr(name.size());
  const auto has = [&](const char* part) { return text.find(part) != std::string::npos; };
  if (has("file:") || has("internal") || has("--png") || has("types") || name == "tensor-save" ||
      name == "tensor-trace")
    return -1;

  test::FakeHost host;
  host.is_impatient = true;
  host.run("tensor-view", "v t[:, ::-1]");
  const CommandResult outcome = host.run(name, line);
  std::string shown = outcome.text;
  if (outcome.succeeded) std::erase(shown, '\n');
  const bool is_printable = printable(shown) == shown;
  if (!is_printable || (!outcome.succeeded && outcome.text.find("internal error in") != std::string::npos))
    std::abort();
  if (name == "tensor-print") complete(host.session, name, line);
  return 0;
}
