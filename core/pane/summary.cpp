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
constexpr std::int64_t kShowRowsUpTo = 16;
constexpr std::int64_t kSummaryTextBytes = 40;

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

std::string tensor_summary(const Tensor& tensor, const SummaryScanner& scanner, int precision) {
  const TensorView& view = tensor.view;
  const std::int64_t count = view.element_count();
  const bool shows_rows = view.rank() == 2 && count != 0 && count <= kShowRowsUpTo;
  const bool shows_all = shows_rows || count <= kShowAllUpTo;
  const bool has_numbers = !view.dtype().is_string();
  const std::optional<Tally> tally = has_numbers ? scanner.tally(view) : std::nullopt;
  const SparseMemory* const sparse = sparse_memory(view);
  const bool is_unread =
      sparse != nullptr && !tally && !sparse->is_loaded() && sparse->stored_bytes() > kAlwaysReadSparseBytes;

  std::vector<std::string> parts;
  if (is_unread) {
    parts.push_back(signature(view) + " sparse, in " + byte_size_text(sparse->stored_bytes()));
  } else {
    const EdgeItems items =
        shows_rows ? read_edge_items(view, std::nullopt, kSummaryTextBytes)
                   : read_flat_edge_items(view, shows_all ? kShowAllUpTo : kSummaryEdge, kSummaryTextBytes);
    parts.push_back(summary_text(view, items, tally, tensor.annotations.part_names, precision));
  }
  if (std::string identity = identity_text(tensor.annotations); !identity.empty())
    parts.push_back(std::move(identity));
  if (!tensor.mark.empty()) parts.push_back("(" + tensor.mark + ")");
  if (is_unread || (has_numbers && !tally && !shows_all)) parts.emplace_back("(not scanned)");
  return join(parts, " ");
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
