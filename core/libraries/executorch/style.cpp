// The look of ExecuTorch's operator<< for an EValue. No function here ends its last line.
#include <fmt/core.h>

#include <iomanip>
#include <sstream>

#include "core/base/text.h"
#include "core/format/number.h"
#include "core/format/resolved_tensor.h"
#include "core/libraries/executorch/library.h"
#include "core/scan/engine/edge_items.h"

namespace tensorloupe {
namespace {

constexpr std::size_t kItemsPerLine = 10;

// A float gets a dot if it prints as its own integer part does. 0.9999999 prints as 1, and gets none.
std::string word_for(const Scalar& value, int precision) {
  if (std::holds_alternative<bool>(value)) return brief(value, precision);
  std::string word = stream_word(value, {StreamFormat::Notation::General, precision});
  const auto* real = std::get_if<double>(&value);
  if (real != nullptr && std::isfinite(*real) && word == fmt::format("{:.0f}", std::trunc(*real)))
    word += '.';
  return word;
}

std::string double_quoted(const Text& text) {
  std::ostringstream stream;
  stream << std::quoted(text.bytes);
  return printable(stream.str()) + (text.is_cut ? "..." : "");
}

// The lines after a gap are broken so that the last is full.
std::string bracketed(std::vector<std::string> words, bool has_gap) {
  const std::size_t edge = words.size() / 2;
  if (words.size() <= kItemsPerLine) {
    if (has_gap) words.insert(words.begin() + static_cast<std::ptrdiff_t>(edge), "...");
    return "[" + join(words, ", ") + "]";
  }
  std::string text = "[";
  for (std::size_t i = 0; i < words.size(); ++i) {
    const bool is_after_gap = has_gap && i >= edge;
    if (is_after_gap && i == edge) text += "\n  ...,";
    const bool starts_line =
        is_after_gap ? i == edge || (words.size() - i) % kItemsPerLine == 0 : i % kItemsPerLine == 0;
    text += (starts_line ? "\n  " : "") + words[i] + ", ";
  }
  return text + "\n]";
}

// A tensor, or the number, string or list that stands for one. `items` has one axis.
std::string executorch_text(const ResolvedTensor& resolved, const EdgeItems& items, int precision) {
  const TensorView& view = resolved.view;
  std::vector<std::string> words =
      words_of(items, [&](const Scalar& value) { return word_for(value, precision); }, double_quoted);
  const bool is_bare =
      resolved.annotations.detail_or(ExecutorchLogging::InIndexOrder) == ExecutorchLogging::Bare;
  if (is_bare && view.rank() == 0) return words.front();
  const std::string values = bracketed(std::move(words), items.axes.front().has_gap);
  if (is_bare) return fmt::format("(len={}){}", view.element_count(), values);

  return fmt::format("tensor(sizes={}, {})", bracketed(decimal_texts(view.shape()), false), values);
}

// A list of tensors, from the text of each.
std::string executorch_list(const std::vector<std::string>& items) {
  std::string text = fmt::format("(len={})[", items.size());
  if (items.size() <= 1) return text + join(items, "") + "]";
  for (std::size_t i = 0; i < items.size(); ++i) text += fmt::format("\n  [{}]: {},", i, items[i]);
  return text + "\n]";
}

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
