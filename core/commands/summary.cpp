#include "core/commands/summary.h"

#include "core/format/heading.h"
#include "core/format/number.h"
#include "core/format/summary_text.h"
#include "core/host/text.h"
#include "core/scan/passes.h"

namespace tensorloupe {
namespace {

constexpr std::int64_t kSummaryEdge = 3;
constexpr std::int64_t kShowAllUpTo = 10;
constexpr std::int64_t kSummaryTextBytes = 40;

// A scan reads the gaps between close elements, and pays as much for a separate read of a distant one.
bool is_quick_to_scan(const TensorView& view, std::int64_t byte_limit) {
  const std::int64_t visited = Walk::in_memory_order(view).element_count();
  return visited <= byte_limit / view.dtype().byte_size &&
         std::min(view.extent().size, visited * kMaxGap) <= byte_limit;
}

std::string tensor_summary(const TensorView& unopened, const Settings& settings) {
  const TensorView view = unopened.opened();
  std::optional<Tally> tally;
  if (!view.dtype().is_string() && is_quick_to_scan(view, settings.summary_bytes)) {
    Job job(nullptr, 1);
    tally = tally_of(view, job);
  }
  const EdgeItems items = read_flat_edge_items(
      view, view.element_count() <= kShowAllUpTo ? kShowAllUpTo : kSummaryEdge, kSummaryTextBytes);
  return summary_text(view, items, tally, static_cast<int>(settings.precision));
}

std::string item_signature(const List& list, std::int64_t index) {
  try {
    const std::optional<Reading> reading = recognize(list.item(index));
    const auto* tensor = reading ? std::get_if<Tensor>(&*reading) : nullptr;
    return tensor != nullptr && !tensor->dtype_doubt ? signature(tensor->view) : "?";
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::Interrupted) throw;
    return error.known().empty() ? summary_text(error) : error.known();
  }
}

// "list of 2 [float32[2, 3], None]"
std::string list_summary(const List& list) {
  std::vector<std::string> words;
  words.reserve(kSummaryEdge + 1);
  for (std::int64_t i = 0; i < std::min(list.length, kSummaryEdge); ++i)
    words.push_back(item_signature(list, i));
  if (list.length > kSummaryEdge) words.emplace_back("...");
  return "list of " + std::to_string(list.length) + " [" + join(words, ", ") + "]";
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
  if (const auto* untyped = std::get_if<Untyped>(&*reading)) throw Error(untyped->reason);
  if (const auto* list = std::get_if<List>(&*reading); list != nullptr && list->gets_summary)
    return list_summary(*list);
  const auto* tensor = std::get_if<Tensor>(&*reading);
  if (tensor == nullptr) return std::nullopt;
  if (tensor->dtype_doubt) throw tensor->dtype_doubt->knowing(signature("?", tensor->view.shape()));
  return tensor_summary(tensor->view, settings);
}

}  // namespace tensorloupe
