#include "core/cli/terminal.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "core/api/client.h"
#include "core/base/text.h"

namespace tensorloupe::cli {
namespace {

constexpr auto kEndingSignals = std::to_array({SIGINT, SIGTERM, SIGHUP, SIGQUIT});

volatile std::sig_atomic_t& received_signal() {
  static volatile std::sig_atomic_t number = 0;
  return number;
}

std::string_view variable(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

bool has_color(std::FILE* stream) {
  return isatty(fileno(stream)) != 0 && variable("NO_COLOR").empty() && variable("TERM") != "dumb";
}

std::string_view color_of(std::string_view line) {
  if (line.starts_with("  ! ") || line.starts_with("DIFFER") ||
      line.find("  DIFFER") != std::string_view::npos)
    return "31";
  if (line.starts_with("  ? ")) return "33";
  return line.starts_with("  cause ") ? "1" : "";
}

void write_to(std::FILE* stream, std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stream) == text.size() && std::fflush(stream) == 0) return;
  if (stream == stderr) return;
  if (errno == EPIPE) end_by_signal(SIGPIPE);
  throw file_error("write", "the output", errno);
}

void write_lines(std::FILE* stream, std::string_view text) {
  if (!has_color(stream)) return write_to(stream, text);
  std::string painted;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    painted +=
        color_of(line).empty() ? std::string(line) : fmt::format("\x1b[{}m{}\x1b[0m", color_of(line), line);
    painted += text.substr(line.size(), 1);
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  write_to(stream, painted);
}

class ShellConsole final : public Console {
 public:
  // A signal that is ignored, as under nohup, stays so.
  ShellConsole() {
    for (const int number : kEndingSignals) {
      if (std::signal(number, [](int received) { received_signal() = received; }) == SIG_IGN)
        std::ignore = std::signal(number, SIG_IGN);
    }
  }
  ~ShellConsole() override {
    for (const int number : kEndingSignals) {
      if (std::signal(number, SIG_DFL) == SIG_IGN) std::ignore = std::signal(number, SIG_IGN);
    }
  }
  ShellConsole(const ShellConsole&) = delete;
  ShellConsole& operator=(const ShellConsole&) = delete;

  bool interrupted() override { return received_signal() != 0; }
  void show_progress(const std::string& text) override {
    if (isatty(STDERR_FILENO) != 0) write_to(stderr, text);
  }
  bool supports_unicode() override { return has_utf8_locale(); }
  Terminal terminal() override {
    winsize size{};
    const bool has_size = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col != 0;
    return {has_size ? std::optional<std::int64_t>(size.ws_col) : std::nullopt, has_color(stdout)};
  }
};

}  // namespace

void print(std::string_view text) { write_lines(stdout, text); }
void print_to_stderr(std::string_view text) { write_lines(stderr, text); }
void print_json(const json::Json& object) { write_to(stdout, json::text(object) + "\n"); }

JsonList::JsonList(std::string_view key) { spool_.write(fmt::format(R"({{"{}":[)", key)); }

void JsonList::add(const json::Json& item) {
  spool_.write((std::exchange(is_empty_, false) ? "" : ",") + json::text(item));
}

void JsonList::print(const json::Json& other_keys) && {
  constexpr std::int64_t kPartBytes = 1 << 16;
  spool_.write("]," + json::text(other_keys).substr(1) + "\n");
  const Bytes all = std::move(spool_).finish();
  for (std::int64_t at = 0; at < all.size(); at += kPartBytes)
    write_to(stdout, all.part(at, std::min(kPartBytes, all.size() - at)).text());
}

void run_on_files(const std::function<void(CommandContext&)>& work) {
  ShellConsole console;
  Session session;
  Probes probes;
  Client(session, {.console = &console}).run([&](const Context& context) {
    CommandContext with_probes{context, probes};
    work(with_probes);
  });
  if (console.interrupted()) throw Cancelled();
}

void end_by_signal(int number) {
  if (number == 0) number = received_signal() != 0 ? received_signal() : SIGINT;
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, number);
  std::ignore = std::signal(number, SIG_DFL);
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
  std::ignore = std::raise(number);
  std::_Exit(128 + number);
}

}  // namespace tensorloupe::cli
