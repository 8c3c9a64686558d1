#include "core/format/number.h"
#include "core/format/stream_words.h"
#include "core/libraries/pypto/library.h"
#include "core/libraries/pypto/runs_text.h"
#include "core/libraries/pypto/text.h"
#include "core/scan/statistics/passes.h"

namespace tensorloupe {
namespace {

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
         pypto_values(items, static_cast<int>(options.precision.value_or(4)),
                      options.linewidth.value_or(80)) +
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
