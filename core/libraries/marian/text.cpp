#include "core/libraries/marian/text.h"

#include <fmt/core.h>

#include "core/base/text.h"
#include "core/format/number.h"
#include "core/format/stream_words.h"
#include "core/libraries/marian/library.h"

namespace tensorloupe {
namespace {

StreamFormat format_for(const Dtype& dtype, int precision) {
  return {StreamFormat::Notation::Fixed, dtype.is_integer() ? 0 : precision};
}

// Each row is a line. It starts with a bracket for every axis that begins there, and a blank for the others.
class Rows {
 public:
  Rows(const EdgeItems& items, int precision)
      : axes_(items.axes.empty() ? std::vector<EdgeItems::ShownAxis>{{1, false}} : items.axes),
        words_(words_of(items, [format = format_for(*items.dtype, precision)](
                                   const Scalar& value) { return stream_word(value, format); })),
        width_(precision + 4) {}

  std::string text() && {
    if (!words_.empty()) write_axis(0, 1, 1);
    return std::move(text_);
  }

 private:
  // `opening` and `closing` count the axes, this one included, that begin and end with it.
  void write_axis(std::size_t depth, std::size_t opening, std::size_t closing) {
    const auto [length, has_gap] = axes_[depth];
    const bool is_row = depth + 1 == axes_.size();
    if (is_row) text_ += std::string(axes_.size() - opening, ' ') + std::string(opening, '[') + " ";
    for (std::int64_t i = 0; i < length; ++i) {
      if (has_gap && i == length / 2) text_ += is_row ? "... " : std::string(depth + 1, ' ') + "... \n";
      if (is_row) {
        text_ += fmt::format("{:>{}} ", words_[next_word_++], width_);
      } else {
        write_axis(depth + 1, i == 0 ? opening + 1 : 1, i == length - 1 ? closing + 1 : 1);
      }
    }
    if (is_row) text_ += std::string(closing, ']') + "\n";
  }

  std::vector<EdgeItems::ShownAxis> axes_;
  std::vector<std::string> words_;
  int width_;
  std::size_t next_word_ = 0;
  std::string text_;
};

}  // namespace

std::string marian_header(const ResolvedTensor& resolved, const std::optional<RunningMeasures>& measures,
                          int precision) {
  const TensorView& view = resolved.view;
  std::vector<std::string> lengths;
  for (const Axis& axis : view.axes()) lengths.push_back(std::to_string(axis.length));
  std::string device = resolved.device == "cpu"
                           ? fmt::format("cpu{}", resolved.annotations.detail_or(MarianDevice{}).number)
                           : resolved.device;
  std::erase(device, ':');
  const Memory& memory = *view.memory();
  std::string text =
      fmt::format("shape={} size={} type={} device={} ptr={} bytes={}\n",
                  lengths.empty() ? "1" : join(lengths, "x"), view.element_count(), view.dtype().name, device,
                  memory.has_program_addresses() ? view.address().value : 0,
                  resolved.annotations.detail_or(MarianAllocation{})
                      .bytes.value_or(view.encoding() == Encoding::Plain ? view.byte_count() : 0));
  if (!measures) return text;
  const StreamFormat format = format_for(view.dtype(), precision);
  return text + fmt::format("min: {} max: {} l2-norm: {}\n", stream_word(measures->min, format),
                            stream_word(measures->max, format), stream_word(measures->l2, format));
}

std::string marian_rows(const EdgeItems& items, int precision) { return Rows(items, precision).text(); }

}  // namespace tensorloupe
