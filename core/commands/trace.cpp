#include "core/commands/command.h"
#include "core/commands/shared_options.h"
#include "core/probes/trace_probe.h"

namespace tensorloupe {
namespace {

std::string run_trace(Arguments& arguments, CommandContext& context) {
  if (arguments.is_empty()) return context.probes.listing(kTraceCommand);
  const TraceRequest request{.site = site_in(arguments),
                             .to = arguments.value("to"),
                             .with_values = arguments.has("values"),
                             .force = arguments.has("force"),
                             .against = arguments.value("against"),
                             .tolerance = tolerance_in(arguments)};
  if (!request.to && !request.against)
    throw Error(ErrorKind::Usage, "there is nothing to do at a hit", "add --to DIR or --against DIR");
  if (!request.to && (request.with_values || request.force))
    throw Error(ErrorKind::Usage, "--values and --force are for recording", "add --to DIR");
  if (!request.against && (request.tolerance.rtol || request.tolerance.atol))
    throw Error(ErrorKind::Usage, "--rtol and --atol are for comparing", "add --against DIR");
  return add_trace_probe(request, context.probes, context);
}

}  // namespace

Command trace_command() {
  return {
      .name = kTraceCommand,
      .brief = "Record a tensor at each hit, or stop where it first differs from a record.",
      .usage = "LOCATION --tensor TENSOR --to DIR | --against DIR [options]",
      .examples =
          {
              {"layer --on-return --tensor $return --to good --values", "record a good run"},
              {"layer --on-return --tensor $return --against good", "stop at the first difference"},
              {"model.cpp:88 --tensor h --against hooks", "against numbered .npy files from PyTorch"},
              {"", "list them, with what each said last"},
          },
      .own_options = with_site_options({
          {"to", "DIR", "write shape, statistics and hash to DIR/trace.jsonl"},
          {"values", "", "save each tensor whole too, as .npy"},
          {"force", "", "replace the trace that is in DIR"},
          {"against", "DIR", "a trace, or a folder of numbered .npy files"},
          kRtolOption,
          kAtolOption,
      }),
      .notes =
          "It is an ordinary breakpoint: list, disable and delete it as usual.\nEach hit is on disk before "
          "the program goes on.",
      .run = run_trace,
  };
}

}  // namespace tensorloupe
