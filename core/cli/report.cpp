#include "core/cli/subcommand.h"
#include "core/cli/terminal.h"
#include "core/hunt/report/ranks.h"

namespace tensorloupe::cli {

Subcommand report_subcommand() {
  return {.name = "report",
          .brief = "Say which rank of a distributed job went bad first.",
          .usage = "DIR [options]",
          .examples = {{"findings/", "after each rank ran hunt --report findings/"}},
          .options = {kAllowUncheckedOption, kJsonOption},
          .notes =
              "Without a finding, the status is 2 unless every rank ran to its end,\nand all of its work was "
              "checked.",
          .run = [](Arguments& arguments) {
            const hunt::JobReport report(expanded_path(operands(arguments, {"DIR"}).front()));
            arguments.has("json") ? print_json(report.json()) : print(report.text());
            if (!report.has_finding() && !report.is_complete()) return Status::Failed;
            return status_of(report.has_finding(), report.unchecked(), arguments);
          }};
}

}  // namespace tensorloupe::cli
