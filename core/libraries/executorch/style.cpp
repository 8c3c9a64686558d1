#include "core/libraries/executorch/library.h"
#include "core/libraries/executorch/text.h"

namespace tensorloupe {
namespace {

std::string print(const StyleRequest& request) {
  const auto& [tensor, options, job, scope] = request;
  const bool is_flat =
      tensor.annotations.detail_or(ExecutorchLogging::InIndexOrder) == ExecutorchLogging::InMemoryOrder &&
      tensor.view.is_dense();
  const EdgeItems items =
      read_flat_edge_items(is_flat ? flattened(tensor.view) : tensor.view,
                           options.full ? INT64_MAX : options.edge.value_or(3), kMaxTextBytes);
  return executorch_text(tensor, items, static_cast<int>(options.precision.value_or(6)));
}

}  // namespace

Style executorch_style() {
  return {"executorch", print, nullptr, {"edge", "precision", "full"}, executorch_list};
}

}  // namespace tensorloupe
