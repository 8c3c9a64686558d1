// The look of PyPTO's LogicalTensorData::ToString().
#include <algorithm>

#include "core/base/text.h"
#include "core/format/number.h"
#include "core/format/resolved_tensor.h"
#include "core/libraries/pypto/library.h"
#include "core/libraries/pypto/runs_text.h"
#include "core/scan/engine/edge_items.h"
#include "core/scan/statistics/passes.h"

namespace tensorloupe {
namespace {

std::string dtype_word(const Dtype& dtype) {
  using Entry = std::pair<std::string_view, std::string_view>;
  constexpr auto kWords = std::to_array<Entry>({
      {"float16", "FP16"},
      {"bfloat16", "BF16"},
      {"float32", "FP32"},
      {"float64", "DOUBLE"},
      {"float8_e4m3fn", "FP8E4M3"},
      {"float8_e5m2", "FP8E5M2"},
      {"float8_e8m0fnu", "FP8E8M0"},
      {"float4_e2m1fn", "FP4_E2M1"},
  });
  const auto* found = std::ranges::find(kWords, dtype.name, &Entry::first);
  return found != kWords.end() ? std::string(found->second) : uppercase(dtype.name);
}

std::string shaped(const Shape& shape, const std::string& dtype) {
  std::string text;
  for (const std::int64_t length : shape) text += std::to_string(length) + "x";
  return text + dtype;
}

// The nested lists under the type. `precision` counts significant digits.
class Nest {
 public:
  Nest(const EdgeItems& items, int precision, std::int64_t line_width)
      : axes_(items.axes.empty() ? std::vector<EdgeItems::ShownAxis>{{1, false}} : items.axes),
        words_(words_of(items,
                        [&](const Scalar& value) {
                          return stream_word(value, {StreamFormat::Notation::General, precision});
                        })),
        line_width_(line_width) {}

  std::string text() && {
    write_axis(0);
    return std::move(text_);
  }

 private:
  void write_axis(std::size_t depth) {
    const auto [length, has_gap] = axes_[depth];
    const std::size_t axes_inside = axes_.size() - depth - 1;
    text_ += '[';
    std::int64_t counted_from = std::ssize(text_);
    for (std::int64_t i = 0; i < length; ++i) {
      if (has_gap && i == length / 2) {
        text_ += (axes_inside == 0 ? " " : "\n" + std::string(depth + 1, ' ')) + "...";
        counted_from = std::ssize(text_);
      }
      if (axes_inside != 0) {
        if (i > 0) text_ += std::string(axes_inside, '\n') + std::string(depth + 1, ' ');
        write_axis(depth + 1);
        continue;
      }
      // A line ends after the item that fills it, even the last. The count starts anew after a gap.
      text_ += (i > 0 ? " " : "") + words_[next_word_++];
      if (std::ssize(text_) - counted_from >= line_width_) {
        text_ += "\n" + std::string(depth, ' ');
        counted_from = std::ssize(text_) + 1;
      }
    }
    text_ += ']';
  }

  std::vector<EdgeItems::ShownAxis> axes_;
  std::vector<std::string> words_;
  std::int64_t line_width_;
  std::size_t next_word_ = 0;
  std::string text_;
};

// "<4x8xFP32/3x8xFP32>": the tile, and then its valid part.
std::string pypto_type(const ResolvedTensor& resolved) {
  const Shape shape = resolved.view.rank() == 0 ? Shape{1} : resolved.view.shape();
  const PyptoTile tile =
      resolved.annotations.detail_or(PyptoTile{shape, shape, dtype_word(resolved.view.dtype())});
  return printable("<" + shaped(tile.shape, tile.dtype_name) + "/" +
                   shaped(tile.valid_shape, tile.dtype_name) + ">");
}

PyptoTile tile_of(const ResolvedTensor& tensor) {
  return tensor.annotations.detail_or(PyptoTile{tensor.view.shape()});
}

std::string print_values(const StyleRequest& request) {
  const auto& [tensor, options, job, scope] = request;
  const std::int64_t threshold = options.threshold.value_or(1000);

  // The threshold is met by the size of the whole tile, and by one that equals it.
  double size = 1;
  for (const std::int64_t length : tile_of(tensor).shape) size *= static_cast<double>(length);
  const bool summarize = (options.edge && !options.threshold) || size >= static_cast<double>(threshold);
  const EdgeItems items =
      options.full ? read_all_items(tensor.view)
                   : read_edge_items(tensor.view, summarize ? options.edge.value_or(3) : threshold);
  return pypto_type(tensor) + "\n" +
         Nest(items, static_cast<int>(options.precision.value_or(4)), options.linewidth.value_or(80)).text() +
         "\n";
}

std::string print_runs(const StyleRequest& request) {
  const StreamFormat format{StreamFormat::Notation::Fixed,
                            static_cast<int>(request.options.precision.value_or(6))};
  const std::optional<TensorView> whole = tile_of(request.tensor).whole;
  const TensorView view = whole ? whole->opened() : request.tensor.view;

  RunsWriter writer(view.shape());
  each_run(view, request.job, [&](const Scalar& value, std::int64_t count) {
    poll_cancellation();
    writer.add(view.dtype().is_string() ? bytes_literal(read_string(view, value, kMaxTextBytes))
                                        : stream_word(value, format),
               count);
  });
  return pypto_type(request.tensor) + " {\n" + std::move(writer).finish() + "}\n";
}

}  // namespace

Style pypto_style() {
  return {"pypto", print_values, nullptr, {"edge", "precision", "threshold", "linewidth", "full"}};
}

Style runs_style() { return {"runs", print_runs, nullptr, {"precision", "full"}}; }

}  // namespace tensorloupe
