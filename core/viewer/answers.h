#pragma once

#include "core/base/unchecked.h"
#include "core/checkpoint/entry_diff.h"
#include "core/format/error_measures.h"
#include "core/format/json_parts.h"
#include "core/scan/comparison/compare.h"
#include "core/scan/statistics/extents.h"
#include "core/scan/statistics/statistics.h"

// What the page is told of a tensor. page/types.js describes each object. Every number that the page shows as
// text is made into text here.
namespace tensorloupe::viewer {

using json::Json;

Json palette_json();
Json description_json(const ResolvedTensor& tensor);
Json statistics_json(const TensorView& view, int precision, Job& job);
checkpoint::EntryDiff compared(const ResolvedTensor& tensor, const ResolvedTensor& reference,
                               const Closeness& closeness, Job& job);
Json comparison_json(const checkpoint::EntryDiff& diff, int precision);  // It has values.

// A part of the page's list. `kind` says how its rows are arranged.
Json group_json(std::string_view kind, std::string_view title, Json rows,
                std::vector<std::string> remarks = {}, const Unchecked& unchecked = {});

struct Health {
  std::int64_t nan = 0;
  std::int64_t inf = 0;
  std::optional<std::pair<double, double>> range;
  std::vector<std::string> warnings;
  bool is_poisoned = false;

  static Health of(const TensorView& view, int precision, Job& job);
  Json json(int precision) const;
};

// A row's error against its reference.
Json difference_json(bool is_identical, bool is_close, const ErrorMeasures& error, int precision);
Json difference_json(const checkpoint::EntryDiff& diff, int precision);

// A value with all of its digits, and its stored bits in hexadecimal. Those are empty if it has none of its
// own.
std::string exact_text(const Dtype& dtype, const Scalar& value);
std::string bits_text(const TensorView& view, std::span<const std::byte> element);

Json element_json(const TensorView& view, const Shape& index, Job& job);

// The index of the element that gives a box its colour: a NaN, an infinity, or the greatest in magnitude.
Shape peak_index(const TensorView& box, Job& job);

// The whole tensor as a matrix, with all but its last axis folded into the rows.
TensorView folded(const TensorView& view);

// For the automatic scale: [low, high].
Json robust_range_json(std::span<const Extent> cells, bool is_image);

// The three sides of a comparison. Throws if the shapes differ.
TensorView part_of(std::string_view part, const ResolvedTensor& tensor, const ResolvedTensor& reference);

}  // namespace tensorloupe::viewer
