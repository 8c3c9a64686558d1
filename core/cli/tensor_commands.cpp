// print, stats and show: the debugger's commands, on one tensor of a file.
#include "core/cli/operands.h"
#include "core/cli/terminal.h"

namespace tensorloupe::cli {
namespace {

template <Command (*describe)()>
Subcommand on_a_file(std::string_view name, const std::vector<Command::Example>& examples) {
  const Command command = describe();
  return {
      .name = name,
      .brief = command.brief,
      .usage = "TENSOR [options]",
      .examples = examples,
      .options = with_file_options(command.own_options),
      .notes = kOperandNote,
      .run = [](Arguments& arguments) {
        print(run_command_on(describe(), std::string(operands(arguments, {"TENSOR"}).front()), arguments));
        return Status::Clean;
      }};
}

}  // namespace

Subcommand print_subcommand() {
  return on_a_file<print_command>(
      "print", {{"'model.gguf#output.weight[0, :8]'", "a slice of an entry"},
                {"out.npy --where nonfinite", "the offending elements, with their indices"},
                {"dump.bin --dtype f16 --shape 8,96", "raw bytes"}});
}

Subcommand stats_subcommand() {
  return on_a_file<stats_command>(
      "stats", {{"model.safetensors#lm_head.weight", "NaNs, min, max, mean and a histogram of one entry"},
                {"'out.npy - a.npy @ b.npy'", "of an expression"},
                {"out.npy --axis 0", "which rows are bad?"}});
}

Subcommand show_subcommand() {
  return on_a_file<show_command>(
      "show", {{"scores.npy", "a tile for each matrix in the last two axes"},
               {"out.npy --against ref.npy --png error.png", "where the error is, into a file"}});
}

}  // namespace tensorloupe::cli
