#include "core/cli/subcommand.h"
#include "core/cli/terminal.h"
#include "core/hunt/ranks.h"

namespace tensorloupe::cli {

Subcommand report_subcommand() {
  return {.name = "report",
          .brief = "Say which rank of a distributed job went bad first.",
          .usage = "DIR [--json]",
          .examples = {{"findings/", "after each rank ran hunt --report findings/"}},
          .options = {kJsonOption},
          .notes = "Without a finding, the status is 2 unless every rank was checked to its end.",
          .run = [](Arguments& arguments) {
            const hunt::JobReport report(expanded_path(operands(arguments, {"DIR"}).front()));
            arguments.has("json") ? print_json(report.json()) : print(report.text());
            if (report.has_finding()) return Status::Found;
            return report.is_complete() ? Status::Clean : Status::Failed;
          }};
}

}  // namespace tensorloupe::cli
