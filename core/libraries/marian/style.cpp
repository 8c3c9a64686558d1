#include <fmt/core.h>
#include "core/libraries/marian/library.h"
#include "core/libraries/marian/text.h"

namespace tensorloupe {
namespace {

int precision_of(const StyleRequest& request) {
  return static_cast<int>(request.options.precision.value_or(8));
}

std::string header_of(const StyleRequest& request) {
  const TensorView& view = request.tensor.view;
  return marian_header(
      request.tensor,
      view.dtype().is_string() ? std::nullopt : std::optional(running_measures(view, request.job)),
      precision_of(request));
}

std::string hash_line(const StyleRequest& request) {
  if (!request.options.hash) return "";
  TensorView view = request.tensor.view;
  require_numbers(view);
  if (const auto size = request.tensor.annotations.detail_or(MarianAllocation{}).bytes)
    view = TensorView(view.memory(), view.address(), dtype_named("uint8"), {{*size, 1}}).opened();
  const Scope scope = request.scope();
  const TypePtr character = scope.symbols->find_type("char");
  if (!character)
    throw Error(ErrorKind::Unsupported, "the hash depends on the sign of char, which is not known",
                "build with -g");
  const bool is_signed = character->info().kind == TypeKind::Signed;
  return fmt::format("hash: {}\n", combined_hash(view, scope.memory->machine(), is_signed, request.job));
}

std::string print(const StyleRequest& request) {
  const TensorView& view = request.tensor.view;
  const EdgeItems items =
      request.options.full ? read_all_items(view) : read_edge_items(view, request.options.edge.value_or(5));
  const std::string header = header_of(request);
  return header + marian_rows(items, precision_of(request)) + "\n" + hash_line(request);
}

std::string stats(const StyleRequest& request) {
  require_numbers(request.tensor.view);
  const std::string header = header_of(request);
  return header + hash_line(request);
}

}  // namespace

Style marian_style() { return {"marian", print, stats, {"edge", "precision", "full", "hash"}}; }

}  // namespace tensorloupe
