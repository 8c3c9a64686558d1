#include "core/viewer/viewer.h"

#include "core/commands/command.h"
#include "core/commands/shared_options.h"

namespace tensorloupe {
namespace {

std::string run_viewer(Arguments& arguments, CommandContext& context) {
  if (context.viewer == nullptr)
    throw Error(ErrorKind::NoProcess, "there is no debugger", "use tensorloupe view");
  std::shared_ptr<viewer::Viewer>& viewer = *context.viewer;
  if (arguments.has("stop")) {
    if (arguments.has_text() || arguments.has("port"))
      throw Error(ErrorKind::Usage, "--stop takes nothing else", "leave the rest out");
    return std::exchange(viewer, nullptr) ? "the viewer has stopped\n" : "the viewer is not running\n";
  }
  if (arguments.has("copy"))
    throw Error(ErrorKind::Usage, "the viewer never calls the program",
                "keep a copy with tensor-save --copy --to @NAME, and view that");
  const std::optional<std::int64_t> port = arguments.integer("port", 1, UINT16_MAX);
  std::optional<viewer::Subject> subject;
  if (arguments.has_text() || arguments.has("against"))
    subject = viewer::Subject::of(operand_in(arguments), arguments.value("against"), closeness_in(arguments),
                                  context);
  if (!viewer || (port && port != viewer->port()))
    viewer = std::make_shared<viewer::Viewer>(port.value_or(0), operand_from, std::nullopt);
  if (subject) viewer->show(std::move(*subject));
  return viewer->url() + "\n";
}

}  // namespace

Command viewer_command() {
  return {
      .name = "tensor-viewer",
      .brief = "Serve a page that shows the frame's tensors, and follows each step.",
      .usage = "[TENSOR] [options]",
      .examples =
          {
              {"", "print the URL, to open in a browser"},
              {"scores --against file:ref.npy", "select it, beside its reference"},
              {"file:run/ --against file:good/", "the timeline of a trace; or a checkpoint, as a tree"},
              {"--port 8123", "for: ssh -L 8123:127.0.0.1:8123 HOST"},
          },
      .own_options =
          {
              {"against", "TENSOR", "compare with this one", true},
              kRtolOption,
              kAtolOption,
              kSnrOption,
              kCosineOption,
              kPortOption,
              {"stop", "", "stop serving"},
          },
      .notes =
          "It listens on loopback only. Whoever has the URL can read the program's\n"
          "memory, but can call nothing and write nothing.",
      .run = run_viewer,
  };
}

}  // namespace tensorloupe
