#include "core/commands/summary.h"

#include "core/format/heading.h"
#include "core/format/number.h"
#include "core/format/summary_text.h"
#include "core/scan/passes.h"

namespace tensorloupe {
namespace {

constexpr std::int64_t kSummaryEdge = 3;
constexpr std::int64_t kShowAllUpTo = 10;

// A scan reads the gaps between close elements, and pays as much for a separate read of a distant one.
bool is_quick_to_scan(const TensorView& view, std::int64_t byte_limit) {
  const std::int64_t visited = Walk::in_memory_order(view).element_count();
  return visited <= byte_limit / view.dtype().byte_size &&
         std::min(view.extent().size, visited * kMaxGap) <= byte_limit;
}

std::string tensor_summary(const TensorView& unopened, const Settings& settings) {
  const TensorView view = unopened.opened();
  std::optional<Tally> tally;
  if (is_quick_to_scan(view, settings.summary_bytes)) {
    Job job(nullptr, 1);
    tally = tally_of(view, job);
  }
  const EdgeItems items =
      read_flat_edge_items(view, view.element_count() <= kShowAllUpTo ? kShowAllUpTo : kSummaryEdge);
  return summary_text(view, items, tally, static_cast<int>(settings.precision));
}

// A lone Eigen::half or c10::BFloat16.
std::optional<std::string> number_summary(const Value& value, const Settings& settings) {
  const std::optional<ElementType> element = element_type_of(value.type());
  if (!element || element->doubt) return std::nullopt;
  const TensorView view(value.home(), value.address(), *element->dtype, {});
  return brief(read_edge_items(view, std::nullopt).values.front(), static_cast<int>(settings.precision));
}

}  // namespace

std::optional<std::string> summary_of(const Value& value, const Settings& settings) {
  const std::optional<Reading> reading = recognize(value);
  if (!reading) return number_summary(value, settings);
  const auto* tensor = std::get_if<Tensor>(&*reading);
  if (tensor == nullptr) return std::nullopt;
  if (tensor->dtype_doubt) throw tensor->dtype_doubt->knowing(signature("?", tensor->view.shape()));
  return tensor_summary(tensor->view, settings);
}

}  // namespace tensorloupe
