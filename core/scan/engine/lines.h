#pragma once

#include "core/scan/engine/block_reader.h"

// A line is the elements that differ only in their index on one axis.
namespace tensorloupe {

// Neighbours on one line; or with `is_across`, one element from each of several neighbouring lines.
struct LineRun {
  Chunk values;
  bool is_across;
  std::int64_t line;      // Of the first value, counted in the C order of the starts.
  std::int64_t position;  // Of the first value, on its line.
};

// Reads the lines of `view` that run along `axis` from the elements of `starts`, in an order that suits the
// memory. Each line's elements come in their own order. No length is 0.
void read_lines(const TensorView& view, const Block& starts, Axis axis, BlockReader& reader,
                const std::function<void(const LineRun&)>& visit);

// Whether no other axis has a shorter stride than the last.
bool is_last_axis_fastest(const TensorView& view);

// How many lines are best read together, of those that start at `starts`.
std::int64_t lines_per_block(const Axes& starts, Axis axis);

}  // namespace tensorloupe
