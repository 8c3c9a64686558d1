#pragma once

#include "core/compute/recipe.h"

namespace tensorloupe::compute {

// Neighbouring rows or columns.
struct Span {
  std::int64_t first;
  std::int64_t count;

  std::int64_t end() const { return first + count; }
};

// Those rows and columns of a matrix.
Block box_of(const TensorView& matrix, Span rows, Span columns);

// For a result with two axes in C order, which is computed a box at a time.
class MatrixKernel : public Kernel {
 public:
  explicit MatrixKernel(std::int64_t element_size) : element_size_(element_size) {}

  void compute(const Region& region, std::byte* values) final;
  virtual void compute_box(Span rows, Span columns, std::byte* values) = 0;

 private:
  // These return the end of what they have written.
  using Sweeps = std::span<const Region::Sweep>;
  std::byte* sweep_rows(std::int64_t row, std::int64_t column, Sweeps sweeps, std::byte* values);
  std::byte* sweep_columns(Span rows, std::int64_t column, Sweeps sweeps, std::byte* values);

  std::int64_t element_size_;
  std::vector<std::byte> scratch_;
};

}  // namespace tensorloupe::compute
