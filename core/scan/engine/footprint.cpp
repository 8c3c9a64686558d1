#include "core/scan/engine/footprint.h"

#include <cmath>

#include "core/scan/comparison/discrepancy.h"

namespace tensorloupe {
namespace {

constexpr std::int64_t kLongestTracked = 1 << 22;
constexpr std::size_t kMaxStretches = 8;

std::optional<std::int64_t> tile_of(const std::vector<Stretch>& stretches, std::int64_t length) {
  const auto [start, stop, step] = stretches.front();
  const std::int64_t tile = start & -start;
  return stop == length && step == 1 && tile >= 4 && stop - start <= tile ? std::optional(tile)
                                                                          : std::nullopt;
}

}  // namespace

Footprint::Track::Track(std::int64_t axis_length, std::int64_t index_stride)
    : length(axis_length), stride(index_stride), is_touched(length <= kLongestTracked ? length : 0) {}

Footprint::Footprint(const Shape& shape) {
  for (const Axis& axis : packed_axes(shape, 1, Order::C))
    tracks_.emplace_back(axis.length, axis.byte_stride);
}

void Footprint::add(std::span<const std::uint64_t> marks, std::int64_t first_index) {
  const std::int64_t end = 64 * std::ssize(marks);
  for (Track& track : tracks_) {
    // Noise touches every index soon, and costs nothing from then on.
    if (track.touched == std::ssize(track.is_touched)) continue;
    std::int64_t index = first_index / track.stride % track.length;
    std::int64_t index_end = track.stride - (first_index % track.stride);
    for (std::int64_t at = next_mark(marks, 0); at < end; at = next_mark(marks, index_end)) {
      if (at >= index_end) {
        const std::int64_t steps =
            track.stride == 1 ? at - index_end + 1 : ((at - index_end) / track.stride) + 1;
        index_end += steps * track.stride;
        index += steps;
        if (index >= track.length) index %= track.length;
      }
      std::atomic<bool>& is_touched = track.is_touched[index];
      if (!is_touched.load(std::memory_order_relaxed) && !is_touched.exchange(true)) ++track.touched;
    }
  }
}

// Empty if there are too many.
std::vector<Stretch> Footprint::stretches_of(const Track& track) {
  std::vector<Stretch> runs;
  Stretch even;
  bool is_even = track.touched > 3;
  for (std::int64_t index = 0; index < std::ssize(track.is_touched); ++index) {
    if (!track.is_touched[index]) continue;
    if (runs.empty()) {
      even = {index, index + 1, 0};
    } else {
      if (even.step == 0) even.step = index - even.start;
      is_even = is_even && index + 1 == even.stop + even.step;
      even.stop = index + 1;
    }
    if (!runs.empty() && runs.back().stop == index) {
      ++runs.back().stop;
    } else if (runs.size() <= kMaxStretches) {
      runs.push_back({index, index + 1});
    }
  }
  if (is_even) return {even};
  return runs.size() <= kMaxStretches ? runs : std::vector<Stretch>();
}

std::vector<Confinement> Footprint::confinements(std::int64_t count, std::int64_t first,
                                                 std::int64_t last) const {
  std::vector<Confinement> all;
  std::vector<Confinement> unlikely;
  double box = 1;
  for (std::int64_t axis = 0; axis < std::ssize(tracks_); ++axis) {
    const Track& track = tracks_[axis];
    std::vector<Stretch> stretches = stretches_of(track);
    if (track.is_touched.empty() && first / track.stride / track.length == last / track.stride / track.length)
      stretches = {{first / track.stride % track.length, (last / track.stride % track.length) + 1}};
    std::int64_t touched = 0;
    for (const Stretch& stretch : stretches) touched += stretch.count();
    if (touched == 0 || touched == track.length) {
      box *= static_cast<double>(track.length);
      continue;
    }
    box *= static_cast<double>(touched);
    all.push_back({axis, stretches, tile_of(stretches, track.length)});

    // The chance that so many elements fall in there, against the number of such places to choose from.
    const auto length = static_cast<double>(track.length);
    const double evidence = static_cast<double>(count) * std::log(length / static_cast<double>(touched));
    if (evidence > (2 * static_cast<double>(stretches.size()) * std::log(length)) + std::log(1000.0))
      unlikely.push_back(all.back());
  }
  const bool fills_a_box = count >= 3 && static_cast<double>(count) >= 0.8 * box;
  return fills_a_box ? all : unlikely;
}

}  // namespace tensorloupe
