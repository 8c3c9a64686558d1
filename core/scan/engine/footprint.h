#pragma once

#include <atomic>
#include <deque>
#include <optional>

#include "core/tensor/axes.h"

namespace tensorloupe {

// The indices `start:stop:step` of one axis.
struct Stretch {
  std::int64_t start = 0;
  std::int64_t stop = 0;
  std::int64_t step = 1;

  std::int64_t count() const { return divide_up(stop - start, step); }
};

// Where on one axis all of some elements lie.
struct Confinement {
  std::int64_t axis = 0;
  std::vector<Stretch> stretches;

  // Set if they are the end of the axis, and would be its last tile if tiles were this long.
  std::optional<std::int64_t> tile;
};

// Which indices of each axis some of a tensor's elements touch. Any thread may add to it.
class Footprint {
 public:
  explicit Footprint(const Shape& shape);

  // Each set bit is an element, counted in C order from `first_index`.
  void add(std::span<const std::uint64_t> marks, std::int64_t first_index);

  // The axes on which the `count` elements, from index `first` to `last`, keep to a few stretches more
  // plainly than chance would have it.
  std::vector<Confinement> confinements(std::int64_t count, std::int64_t first, std::int64_t last) const;

 private:
  struct Track {
    Track(std::int64_t axis_length, std::int64_t index_stride);
    std::int64_t length;
    std::int64_t stride;
    std::vector<std::atomic<bool>> is_touched;  // Empty for an axis that is too long.
    std::atomic<std::int64_t> touched = 0;
  };

  static std::vector<Stretch> stretches_of(const Track& track);

  std::deque<Track> tracks_;
};

}  // namespace tensorloupe
