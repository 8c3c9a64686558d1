#include "core/commands/command.h"
#include "core/commands/shared_options.h"
#include "core/format/json_parts.h"
#include "core/operand/formula_functions.h"
#include "core/operand/resolve.h"

namespace tensorloupe {
namespace {

std::string run_open(Arguments& arguments, CommandContext& context) {
  const Operand operand = operand_in(arguments);
  const ResolvedTensor resolved = resolve(operand, context);
  return json::text({{"operand", as_view_call(operand)},
                     {"is_in_program", resolved.is_in_program},
                     {"info", json::describe(resolved)}});
}

}  // namespace

Command open_command() { return {.name = "tensorloupe.open", .run = run_open}; }

}  // namespace tensorloupe
