// The look of Marian's TensorBase::debug(): a header, the rows and an empty line.
#include <fmt/core.h>

#include "core/base/text.h"
#include "core/format/number.h"
#include "core/format/resolved_tensor.h"
#include "core/libraries/marian/library.h"
#include "core/scan/engine/edge_items.h"
#include "core/scan/statistics/passes.h"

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

// The line that describes the tensor and, unless it holds strings, the one with its measures.
std::string marian_header(const ResolvedTensor& resolved, const std::optional<RunningMeasures>& measures,
                          int precision) {
  const TensorView& view = resolved.view;
  std::string device = resolved.device == "cpu"
                           ? fmt::format("cpu{}", resolved.annotations.detail_or(MarianDevice{}).number)
                           : resolved.device;
  std::erase(device, ':');
  const Memory& memory = *view.memory();
  std::string text =
      fmt::format("shape={} size={} type={} device={} ptr={} bytes={}\n",
                  view.rank() == 0 ? "1" : join(decimal_texts(view.shape()), "x"), view.element_count(),
                  view.dtype().name, device, memory.has_program_addresses() ? view.address().value : 0,
                  resolved.annotations.detail_or(MarianAllocation{})
                      .bytes.value_or(view.encoding() == Encoding::Plain ? view.byte_count() : 0));
  if (!measures) return text;
  const StreamFormat format = format_for(view.dtype(), precision);
  return text + fmt::format("min: {} max: {} l2-norm: {}\n", stream_word(measures->min, format),
                            stream_word(measures->max, format), stream_word(measures->l2, format));
}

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
  return header + Rows(items, precision_of(request)).text() + "\n" + hash_line(request);
}

std::string stats(const StyleRequest& request) {
  require_numbers(request.tensor.view);
  const std::string header = header_of(request);
  return header + hash_line(request);
}

}  // namespace

Style marian_style() { return {"marian", print, stats, {"edge", "precision", "full", "hash"}}; }

}  // namespace tensorloupe
