#pragma once

#include <map>
#include <mutex>

#include "core/scan/statistics/passes.h"

namespace tensorloupe::viewer {

// A whole matrix is pooled a little finer than it was asked for, and kept. So the first steps of a zoom,
// which still show much of it, need no scan. Any thread may call.
class Overviews {
 public:
  using Pair = std::array<std::int64_t, 2>;

  // Some rows and columns of a matrix of the size `whole`, from `corner` on.
  struct Part {
    std::string matrix_name;
    Pair whole;
    Pair corner;
    TensorView view;
  };

  // As `extents_of` gives them.
  std::vector<Extent> extents(const Part& part, Pair steps, Job& job);

 private:
  struct Grid {
    Pair steps;
    std::vector<Extent> cells;
  };

  static std::vector<Extent> pooled(const Grid& grid, const Part& part, Pair steps);

  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const Grid>> grids_;
  std::size_t cell_count_ = 0;
};

}  // namespace tensorloupe::viewer
