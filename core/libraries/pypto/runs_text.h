#pragma once

#include <string>

#include "core/tensor/axes.h"

namespace tensorloupe {

// The look of PyPTO's LogicalTensorData::Dump(): neighbours with the same text are merged, and so are rows.
//
//   [0...1]={[0...2]=0.000000,[3]=1.000000}
//
// It takes the elements in C order, and keeps only its output and one row's text.
class RunsWriter {
 public:
  explicit RunsWriter(Shape shape);

  // The next `count` elements all print as `word`. Throws once the output is too long.
  void add(const std::string& word, std::int64_t count);

  // A line for each run of rows.
  std::string finish() &&;

 private:
  void end_run();
  void end_row();
  void write_rows();

  Shape outer_shape_;
  std::int64_t row_length_ = 1;

  std::string word_;  // Of the run that is still open, from `run_start_` up to `column_`.
  std::int64_t run_start_ = 0;
  std::int64_t column_ = 0;
  std::string row_;

  std::string repeated_row_;  // Of the rows from `rows_start_` up to `row_number_`.
  std::int64_t rows_start_ = 0;
  std::int64_t row_number_ = 0;
  std::string text_;
};

}  // namespace tensorloupe
