#include "core/commands/command.h"
#include "core/commands/shared_options.h"

namespace tensorloupe {
namespace {

std::string run_break(Arguments& arguments, CommandContext& context) {
  if (arguments.is_empty()) return context.probes.listing(kBreakCommand);
  return add_break_probe(site_in(arguments), arguments.value("when").value_or("nonfinite"), context.probes,
                         context.debugger);
}

}  // namespace

Command break_command() {
  return {
      .name = kBreakCommand,
      .brief = "Set a breakpoint that stops only when a tensor goes bad.",
      .usage = "LOCATION --tensor TENSOR [options]",
      .examples =
          {
              {"model.cpp:88 --tensor h", "stop at the first NaN or infinity"},
              {"gemm --on-return --tensor c --shape m,n", "a kernel's output, once it exists"},
              {"softmax --on-return --tensor $return --when x<0", "its result"},
              {"step --tensor norm(g) --when x>100", "an expression"},
              {"step --tensor weights --when changed", "who touches these?"},
              {"", "list them, with what each said last"},
          },
      .own_options =
          with_site_options({{"when", "TEST", "nonfinite (default), nan, inf, x<0, abs>1e4 or changed"}}),
      .notes =
          "It is an ordinary breakpoint: list, disable and delete it as usual.\nA tensor that cannot be read "
          "stops the program too.",
      .run = run_break,
  };
}

}  // namespace tensorloupe
