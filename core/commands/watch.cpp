#include <fmt/core.h>

#include "core/commands/command.h"
#include "core/commands/shared_options.h"

namespace tensorloupe {
namespace {

std::string run_watch(Arguments& arguments, CommandContext& context) {
  Probes& probes = context.probes;
  if (arguments.is_empty()) return probes.listing(kWatchCommand);
  if (const auto number = arguments.integer("check", 1, INT64_MAX)) {
    Probe* const probe = probes.find(kWatchCommand, *number);
    if (probe == nullptr)
      throw Error(ErrorKind::Usage, fmt::format("there is no {} {}", kWatchCommand, *number),
                  "tensor-watch lists them");
    return probe->last_report = probe->on_hit(context.debugger.program(), false, context).text;
  }
  return add_watch_probe(operand_in(arguments), probes, context);
}

}  // namespace

Command watch_command() {
  return {
      .name = kWatchCommand,
      .brief = "Stop when one element of a tensor changes.",
      .usage = "TENSOR[i, j] [options]",
      .examples =
          {
              {"t[6, 0]", "who writes the NaN?"},
              {"p[i, j] --shape M,K --dtype bf16", "behind a pointer"},
              {"", "list them, with what each said last"},
          },
      .own_options = {{"check", "N", "report on watchpoint N now, as LLDB does at each hit"}},
      .notes = "It is an ordinary hardware watchpoint, on the element's present address.",
      .run = run_watch,
  };
}

}  // namespace tensorloupe
