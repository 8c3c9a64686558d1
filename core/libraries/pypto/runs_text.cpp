#include "core/libraries/pypto/runs_text.h"

#include <fmt/core.h>

#include "core/base/error.h"
#include "core/base/text.h"

namespace tensorloupe {
namespace {

constexpr std::size_t kMaxRunsBytes = std::size_t{32} << 20;

}  // namespace

RunsWriter::RunsWriter(Shape shape) : outer_shape_(std::move(shape)) {
  if (outer_shape_.empty()) return;
  row_length_ = outer_shape_.back();
  outer_shape_.pop_back();
}

void RunsWriter::add(const std::string& word, std::int64_t count) {
  while (count > 0) {
    if (column_ == run_start_ || word != word_) {
      end_run();
      word_ = word;
    }
    const std::int64_t taken = std::min(count, row_length_ - column_);
    column_ += taken;
    count -= taken;
    if (column_ < row_length_) return;
    end_row();
    if (taken == row_length_) {
      // The whole rows that follow equal this one.
      row_number_ += count / row_length_;
      count %= row_length_;
    }
  }
}

void RunsWriter::end_run() {
  if (column_ == run_start_) return;
  if (run_start_ != 0) row_ += ',';
  row_ += column_ - run_start_ == 1 ? fmt::format("[{}]={}", run_start_, word_)
                                    : fmt::format("[{}...{}]={}", run_start_, column_ - 1, word_);
  run_start_ = column_;
  if (text_.size() + row_.size() > kMaxRunsBytes) {
    throw Error(ErrorKind::Limit, fmt::format("its runs take over {} MiB of text", kMaxRunsBytes >> 20),
                "slice the tensor, or give a smaller --precision");
  }
}

void RunsWriter::end_row() {
  end_run();
  if (row_ != repeated_row_) {
    write_rows();
    repeated_row_.swap(row_);
  }
  row_.clear();
  run_start_ = column_ = 0;
  ++row_number_;
}

void RunsWriter::write_rows() {
  if (row_number_ == rows_start_) return;
  const auto place = [&](std::int64_t row) { return join(decimal_texts(unravel(row, outer_shape_)), ","); };
  const std::string last = row_number_ - rows_start_ == 1 ? "" : "..." + place(row_number_ - 1);
  text_ += fmt::format("  [{}{}]={{{}}}\n", place(rows_start_), last, repeated_row_);
  rows_start_ = row_number_;
}

std::string RunsWriter::finish() && {
  // Rows without elements are all alike.
  if (row_length_ == 0) {
    row_number_ = 1;
    for (const std::int64_t length : outer_shape_) row_number_ *= length;
  }
  write_rows();
  return std::move(text_);
}

}  // namespace tensorloupe
