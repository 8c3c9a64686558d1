#include "core/pane/summary.h"

#include "core/adapters/registry.h"
#include "core/base/text.h"
#include "core/format/number.h"
#include "core/format/resolved_tensor.h"
#include "core/format/summary_text.h"
#include "core/scan/statistics/passes.h"

namespace tensorloupe {
namespace {

constexpr std::int64_t kSummaryEdge = 3;
constexpr std::int64_t kShowAllUpTo = 10;
constexpr std::int64_t kSummaryTextBytes = 40;

// A scan reads the gaps between close elements, and pays as much for a separate read of a distant one.
std::int64_t bytes_to_scan(const TensorView& view) {
  const std::int64_t visited = Walk::in_memory_order(view).element_count();
  const std::int64_t with_gaps =
      visited > view.extent().size / kMaxGap ? view.extent().size : visited * kMaxGap;
  return std::max(visited * view.dtype().byte_size, with_gaps);
}

std::string item_signature(const List& list, std::int64_t index) {
  try {
    const std::optional<Reading> reading = recognize(list.item(index));
    const auto* tensor = reading ? std::get_if<Tensor>(&*reading) : nullptr;
    return tensor != nullptr && !tensor->dtype_doubt ? signature(tensor->view) : "?";
  } catch (const Error& error) {
    return error.known().empty() ? summary_text(error) : error.known();
  }
}

}  // namespace

std::string tensor_summary(const TensorView& view, const ScanPermit& may_scan, int precision) {
  // Not one element of a sparse tensor is known before all its entries are read and sorted.
  constexpr std::int64_t kSortingCost = 8;
  constexpr std::int64_t kAlwaysReadBytes = 2048;
  const SparseMemory* const sparse = sparse_memory(view);
  const bool is_scanned = may_scan && !view.dtype().is_string() &&
                          may_scan(view.address(), sparse != nullptr ? kSortingCost * sparse->stored_bytes()
                                                                     : bytes_to_scan(view));
  if (sparse != nullptr && !is_scanned && !sparse->is_loaded() && sparse->stored_bytes() > kAlwaysReadBytes)
    return signature(view) + " sparse, in " + byte_size_text(sparse->stored_bytes());
  std::optional<Tally> tally;
  if (is_scanned) {
    Job job(nullptr, 1);
    tally = tally_of(view, job);
  }
  const EdgeItems items = read_flat_edge_items(
      view, view.element_count() <= kShowAllUpTo ? kShowAllUpTo : kSummaryEdge, kSummaryTextBytes);
  return summary_text(view, items, tally, precision);
}

std::string list_summary(const List& list) {
  std::vector<std::string> words;
  words.reserve(kSummaryEdge + 1);
  for (std::int64_t i = 0; i < std::min(list.length, kSummaryEdge); ++i)
    words.push_back(item_signature(list, i));
  if (list.length > kSummaryEdge) words.emplace_back("...");
  return "list of " + std::to_string(list.length) + " [" + join(words, ", ") + "]";
}

std::string element_summary(const TensorView& view, int precision) {
  return words_of(read_edge_items(view, std::nullopt),
                  [&](const Scalar& value) { return brief(value, precision); })
      .front();
}

}  // namespace tensorloupe
