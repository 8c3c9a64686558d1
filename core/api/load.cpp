#include "core/api/load.h"

#include <fmt/core.h>
#include "core/format/number.h"
#include "core/tensor/layout.h"

namespace tensorloupe {
namespace {

void check_destination(const ResolvedTensor& resolved, const Context& context) {
  const TensorView& view = resolved.view;
  if (computed_memory(view) != nullptr) {
    throw Error(ErrorKind::Usage, resolved.expression + " is computed, and has no place to be written to",
                "name a tensor, or a pointer to its stored values");
  }
  if (!resolved.is_in_program) {
    throw Error(ErrorKind::Usage, resolved.expression + " is not in the program",
                "tensor-save writes files and snapshots");
  }
  if (!context.evaluator.is_live())
    throw Error(ErrorKind::Unsupported, "a core file cannot be written",
                "run the program, and load it there");
  require_numbers(view);
  if (view.dtype().block != nullptr || resolved.annotations.has_wider_items) {
    throw Error(ErrorKind::Unsupported,
                view.dtype().block != nullptr ? "quantized values cannot be written"
                                              : "its elements are kept in a list of wider items",
                "load its bytes through a pointer to its data");
  }
  if (may_overlap(view)) {
    throw Error(
        ErrorKind::Usage,
        fmt::format("the elements of {} overlap (strides {})", short_title(resolved), strides_text(view)),
        "slice it so that each has its own place");
  }
}

void check_match(const ResolvedTensor& destination, const ResolvedTensor& source, bool may_cast) {
  require_numbers(source.view);
  const std::string both = fmt::format("{} does not fit {}", short_title(source), short_title(destination));
  if (source.view.shape() != destination.view.shape())
    throw Error(ErrorKind::Usage, both + ": the shapes differ",
                "slice one side, or give the tensor a --shape");
  if (&source.view.dtype() != &destination.view.dtype() && !may_cast)
    throw Error(ErrorKind::Usage, both + ": the dtypes differ", "give --cast to convert");
}

}  // namespace

LoadResult load(const LoadRequest& request, const Context& context) {
  const auto [destination, source] = resolve_pair(request.operands, context);
  check_destination(destination, context);
  check_match(destination, source, request.may_cast);

  // The source is copied whole first. That proves it readable and convertible, and it may then overlap the
  // tensor.
  const Dtype& dtype = destination.view.dtype();
  const Shape shape = destination.view.shape();
  Job job = context.job();
  ByteStream elements(source.view, {.dtype = &dtype, .is_packed = true}, job);
  TemporaryFile spool;
  try {
    elements.drain([&](std::int64_t, std::span<const std::byte> bytes) { spool.write(bytes); });
  } catch (const ByteStream::Misfit& misfit) {
    throw Error(ErrorKind::Usage,
                fmt::format("{} has {} at {}, which {} cannot hold", source.expression,
                            brief(misfit.value, 9), list_text(unravel(misfit.index, shape)), dtype.name),
                "nothing is written until every value fits");
  }
  scatter(std::move(spool).finish().tensor(dtype, shape), destination.view, job);

  return {destination, source, elements.losses()};
}

}  // namespace tensorloupe
