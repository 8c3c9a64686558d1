#pragma once

#include "core/compute/matrix_kernel.h"
#include "core/compute/quantized.h"

namespace tensorloupe::compute {

// The scales, zero points and offsets of a matrix as floats, for one thread. They are read a page of rows at
// a time.
class FactorPages {
 public:
  FactorPages(const ScaledCodes& scaled, bool is_read_once);

  std::int64_t width() const { return width_; }
  std::int64_t page_count() const { return divide_up(height_, page_rows_); }
  Span rows_of(std::int64_t page) const {
    return {page * page_rows_, std::min(page_rows_, height_ - (page * page_rows_))};
  }

  // From that row to the end of its page, with a group of 1. They are valid until the next call.
  kernels::Factors from(std::int64_t row);

 private:
  struct Page {
    std::int64_t number = -1;
    std::array<std::vector<float>, 3> values;
  };
  void load(Page& page, std::int64_t number);

  const ScaledCodes& scaled_;
  std::int64_t height_;
  std::int64_t width_;
  std::int64_t page_rows_;
  std::array<std::optional<BlockReader>, 3> readers_;
  std::vector<Page> pages_;
};

// A `Sharing` with its table read and checked.
class GroupFinder {
 public:
  GroupFinder(const Sharing& sharing, std::int64_t group_count);

  bool is_ordered() const { return table_.empty(); }
  std::int64_t group_of(std::int64_t index) const {
    return is_ordered() ? (index / period_ * per_period_) + (index % period_ / size_) : table_[index];
  }
  std::vector<Span> members_of(std::int64_t group) const;

 private:
  std::int64_t size_;
  std::int64_t period_;
  std::int64_t per_period_;
  Shape table_;
};

// As `range_if_finite` of the values, from the factors and the few groups that can hold an extreme. Absent
// also where that would be no quicker than a scan.
std::optional<std::pair<double, double>> range_by_factors(const ScaledCodes& scaled, MatrixKernel& values,
                                                          Job& job);

}  // namespace tensorloupe::compute
