#include <fmt/core.h>

#include "core/commands/command.h"
#include "core/commands/pair.h"
#include "core/format/number.h"
#include "core/io/format.h"
#include "core/scan/scatter.h"
#include "core/tensor/layout.h"

namespace tensorloupe {
namespace {

void check_destination(const Heading& heading, Context& context) {
  const TensorView& view = heading.view;
  if (!heading.is_in_program) {
    throw Error(ErrorKind::Usage, heading.expression + " is not in the program",
                "tensor-save writes files and snapshots");
  }
  if (!context.evaluator.is_live())
    throw Error(ErrorKind::Unsupported, "a core file cannot be written",
                "run the program, and load it there");
  require_numbers(view);
  if (view.dtype().block != nullptr || heading.native.has_wider_items) {
    throw Error(ErrorKind::Unsupported,
                view.dtype().block != nullptr ? "quantized values cannot be written"
                                              : "its elements are kept in a list of wider items",
                "load its bytes through a pointer to its data");
  }
  if (may_overlap(view)) {
    throw Error(
        ErrorKind::Usage,
        fmt::format("the elements of {} overlap (strides {})", short_heading(heading), strides_text(view)),
        "slice it so that each has its own place");
  }
}

void check_match(const Heading& destination, const Heading& source, bool may_cast) {
  require_numbers(source.view);
  const std::string both =
      fmt::format("{} does not fit {}", short_heading(source), short_heading(destination));
  if (source.view.shape() != destination.view.shape())
    throw Error(ErrorKind::Usage, both + ": the shapes differ",
                "slice one side, or give the tensor a --shape");
  if (&source.view.dtype() != &destination.view.dtype() && !may_cast)
    throw Error(ErrorKind::Usage, both + ": the dtypes differ", "give --cast to convert");
}

std::string losses_text(const ByteStream::Losses& losses) {
  if (losses.rounded == 0 && losses.overflowed == 0) return ", cast without loss";
  return fmt::format(", cast with {} rounded and {} overflowed to infinity", losses.rounded,
                     losses.overflowed);
}

std::string run(Arguments& arguments, Context& context) {
  const auto [destination, source] = resolve_pair(arguments, arguments.required("from", "SOURCE"), context);
  check_destination(destination, context);
  check_match(destination, source, arguments.has("cast"));

  // The source is copied whole first. That proves it readable and convertible, and it may then overlap the
  // tensor.
  const Dtype& dtype = destination.view.dtype();
  const Shape shape = destination.view.shape();
  Job job = context.job();
  ByteStream elements(source.view, {.dtype = &dtype, .is_packed = true}, job);
  Spool spool;
  try {
    elements.drain([&](std::span<const std::byte> bytes) { spool.write(bytes); });
  } catch (const ByteStream::Misfit& misfit) {
    throw Error(ErrorKind::Usage,
                fmt::format("{} has {} at {}, which {} cannot hold", source.expression,
                            brief(misfit.value, 9), list_text(unravel(misfit.index, shape)), dtype.name),
                "nothing is written until every value fits");
  }
  scatter(std::move(spool).finish().tensor(dtype, shape), destination.view, job);

  return fmt::format("loaded {} from {}{}\n{}{}", short_heading(destination), short_heading(source),
                     &source.view.dtype() == &dtype ? "" : losses_text(elements.losses()),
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
              {"from", "SOURCE", "any tensor: file:PATH, @NAME or an expression"},
              {"cast", "", "convert the values to the tensor's dtype"},
          },
      .notes = "Nothing is written unless the shapes agree and all of SOURCE can be read.",
      .run = run,
  };
}

}  // namespace tensorloupe
