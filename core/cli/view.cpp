#include <csignal>
#include <cstdlib>

#include "core/cli/child.h"
#include "core/cli/operands.h"
#include "core/cli/terminal.h"
#include "core/commands/shared_options.h"
#include "core/viewer/viewer.h"

namespace tensorloupe::cli {
namespace {

// Without a display, xdg-open would start a browser in the terminal.
std::optional<Path> find_browser() {
  if (const char* const chosen = std::getenv("BROWSER")) return find_program(chosen);
  const bool has_display = std::getenv("DISPLAY") != nullptr || std::getenv("WAYLAND_DISPLAY") != nullptr;
  return has_display ? find_program("xdg-open") : std::nullopt;
}

Status run_view(Arguments& arguments) {
  const Operand operand(file_operand(operands(arguments, {"PATH"}).front()), operand_options(arguments));
  const std::optional<std::string> against = arguments.value("against");
  const auto port = static_cast<int>(arguments.integer("port", 1, UINT16_MAX).value_or(0));
  std::optional<viewer::Viewer> viewer;
  run_on_files([&](CommandContext& context) {
    viewer::Subject subject =
        viewer::Subject::of(operand, against ? std::optional(file_operand(*against)) : std::nullopt,
                            closeness_in(arguments), context);
    viewer.emplace(port, operand_from, context.session).show(std::move(subject));
  });
  if (!viewer) throw Cancelled();

  sigset_t ending;
  sigemptyset(&ending);
  for (const int number : {SIGINT, SIGTERM}) sigaddset(&ending, number);
  sigprocmask(SIG_BLOCK, &ending, nullptr);
  arguments.has("json") ? print_json({{"url", viewer->url()}}) : print(viewer->url() + "\n");
  if (const auto browser = arguments.has("no-open") ? std::nullopt : find_browser())
    start_child({{browser->string(), viewer->one_time_url()}, Path()});
  if (!arguments.has("json")) print_to_stderr("Ctrl-C stops the viewer.\n");
  int received = 0;
  sigwait(&ending, &received);
  return Status::Clean;
}

}  // namespace

Subcommand view_subcommand() {
  return {
      .name = "view",
      .brief = "Look at a tensor, a checkpoint or a trace in the browser.",
      .usage = "PATH [options]",
      .examples = {{"model.safetensors", "its entries as a tree, each with its health"},
                   {"run/ --against good/", "a timeline of the operations, with their errors"},
                   {"out.npy --against ref.npy --port 8123 --no-open",
                    "for: ssh -L 8123:127.0.0.1:8123 HOST"}},
      .options = with_file_options({{"against", "PATH", "the reference"},
                                    kRtolOption,
                                    kAtolOption,
                                    kSnrOption,
                                    kCosineOption,
                                    kPortOption,
                                    {"no-open", "", "only print the URL, and start no browser"},
                                    kJsonOption}),
      .notes = "It serves on loopback until Ctrl-C. PATH may also be one entry, a slice or an\nexpression.",
      .run = run_view};
}

}  // namespace tensorloupe::cli
