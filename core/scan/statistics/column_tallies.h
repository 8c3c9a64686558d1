#pragma once

#include "core/scan/statistics/tally.h"

namespace tensorloupe {

// Tallies the columns of a matrix, whose rows come in the order of a walk over one column.
class ColumnTallies {
 public:
  // It takes real numbers that a double holds, in a walk whose indices ascend.
  static bool takes(const Dtype& dtype, const Walk& walk);

  ColumnTallies(const Dtype& dtype, const Walk& walk, std::span<Tally> tallies);

  // The next whole rows. The tallies are complete after the last. False, and they then mean nothing, if sums
  // about 0 would lose accuracy.
  bool add(std::span<const std::byte> rows, BlockReader& reader);

 private:
  template <class T>
  void add_values(std::span<const T> rows);
  void note(std::size_t column, double value, std::int64_t row);
  bool settle();

  const Dtype& dtype_;
  const Walk& walk_;
  std::span<Tally> tallies_;
  std::int64_t rows_ = 0;
  std::int64_t settled_rows_ = 0;
  std::vector<double> min_;
  std::vector<double> max_;
  std::vector<double> linear_;  // These three since the last `settle`.
  std::vector<double> squares_;
  std::vector<double> zeros_;
  std::vector<std::uint32_t> unusual_;
};

}  // namespace tensorloupe
