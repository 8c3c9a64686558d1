#include <algorithm>
#include <mutex>

#include "core/scan/statistics/passes.h"
#include "core/scan/statistics/plotted.h"

namespace tensorloupe {
namespace {

std::vector<double> equal_edges(double low, double high, std::int64_t bins) {
  if (low == high) {
    low -= 0.5;
    high += 0.5;
  }
  // Halved where the width of the whole range would overflow.
  const double scale = std::isfinite(high - low) ? 1 : 2;
  const double step = (high / scale - low / scale) / static_cast<double>(bins);
  std::vector<double> edges(bins + 1, high);
  for (std::int64_t i = 0; i < bins; ++i) edges[i] = (low / scale + static_cast<double>(i) * step) * scale;
  return edges;
}

class Binner {
 public:
  explicit Binner(std::span<const double> edges)
      : edges_(edges),
        last_(edges.size() - 2),
        scale_(static_cast<double>(last_ + 1) / (edges.back() - edges.front())) {}

  // The product is nearly always right, and the edges have the last word.
  std::size_t bin_of(double value) const {
    const double guess = (value - edges_.front()) * scale_;
    if (guess >= 0 && guess < static_cast<double>(last_ + 1)) {
      const auto bin = static_cast<std::size_t>(static_cast<std::int64_t>(guess));
      if (edges_[bin] <= value && value < edges_[bin + 1]) return bin;
    }
    const auto inner = edges_.subspan(1, last_);
    return std::ranges::upper_bound(inner, value) - inner.begin();
  }

 private:
  std::span<const double> edges_;
  std::size_t last_;
  double scale_;
};

}  // namespace

std::optional<Histogram> histogram_of(const TensorView& view, const Tally& tally, std::int64_t bins,
                                      Job& job) {
  if (!tally.min || !tally.max) return std::nullopt;
  // A complex128's magnitude can overflow.
  const auto bound = [](const Element& end) {
    return std::min(to_double(end.value), std::numeric_limits<double>::max());
  };
  Histogram histogram{equal_edges(bound(*tally.min), bound(*tally.max), bins),
                      std::vector<std::int64_t>(bins)};
  const Binner binner(histogram.edges);
  if (const auto stored = StoredElements::of(view)) {
    const Condensed part = stored->condensed(1);
    histogram = histogram_of(part.values, tally, bins, job).value_or(histogram);
    histogram.counts[Binner(histogram.edges).bin_of(0)] += part.other_zeros;
    return histogram;
  }
  const Walk walk = Walk::in_memory_order(view);
  std::mutex mutex;
  job.run(view, walk.block_count(), walk.element_count(), [&](std::int64_t number, BlockReader& reader) {
    std::vector<std::int64_t> counts(bins);
    reader.each_chunk(reader.read(walk.block(number)), [&](auto values, std::int64_t) {
      for (const auto value : values) {
        if (is_finite(value)) ++counts[binner.bin_of(plotted(value))];
      }
    });
    const std::scoped_lock lock(mutex);
    for (std::int64_t bin = 0; bin < bins; ++bin) histogram.counts[bin] += counts[bin] * walk.repeats();
  });
  return histogram;
}

}  // namespace tensorloupe
