#include "core/api/load.h"
#include <fmt/core.h>
#include "core/commands/command.h"
#include "core/commands/shared_options.h"

namespace tensorloupe {
namespace {

std::string losses_text(const ByteStream::Losses& losses) {
  if (losses.rounded == 0 && losses.overflowed == 0) return ", cast without loss";
  return fmt::format(", cast with {} rounded and {} overflowed to infinity", losses.rounded,
                     losses.overflowed);
}

std::string run_load(Arguments& arguments, CommandContext& context) {
  const std::string from = arguments.required("from", "SOURCE");
  const auto [destination, source, losses] =
      load({{operand_in(arguments), from}, arguments.has("cast")}, context);
  return fmt::format("loaded {} from {}{}\n{}{}", short_title(destination), short_title(source),
                     &source.view.dtype() == &destination.view.dtype() ? "" : losses_text(losses),
                     note_line(destination), note_line(source));
}

}  // namespace

Command load_command() {
  return {
      .name = "tensor-load",
      .brief = "Overwrite a tensor in the program with the values of another.",
      .usage = "TENSOR --from SOURCE [options]",
      .examples =
          {
              {"t --from file:ref.npy", "go on from the reference's values"},
              {"t[0] --from file:refs.npz#q --cast", "convert float32 to the tensor's float16"},
              {"t --from @before", "restore a snapshot"},
              {"p --shape M,K --from file:w.bin", "raw bytes, into the matrix at a pointer"},
          },
      .own_options =
          {
              {"from", "SOURCE", "any tensor: file:PATH, @NAME or an expression", true},
              {"cast", "", "convert the values to the tensor's dtype"},
          },
      .notes = "Nothing is written unless the shapes agree and all of SOURCE can be read.",
      .run = run_load,
  };
}

}  // namespace tensorloupe
