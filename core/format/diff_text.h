#pragma once

#include "core/format/json_parts.h"
#include "core/format/resolved_tensor.h"
#include "core/scan/comparison/diagnosis.h"

namespace tensorloupe {

struct DiffRow {
  std::string_view label;  // Empty for a heading.
  std::string content;
};

// What tensor-diff says under its title. The first row is the verdict.
std::vector<DiffRow> diff_rows(const TensorView& actual, const Diagnosis& diagnosis, int precision);

// The lines of tensor-diff, each ending in a newline.
std::string diff_text(const ResolvedTensor& actual, const ResolvedTensor& expected,
                      const Diagnosis& diagnosis, int precision);

// One sentence. `shape` is the tensor's.
std::string pattern_text(const Pattern& pattern, const Shape& shape);

// Each with its `kind` and its `text`.
json::Json patterns_json(const std::vector<Pattern>& patterns, const Shape& shape);

// "rows 3, 8:12", for a tensor of that rank.
std::string confinement_text(const Confinement& confinement, std::int64_t rank);

}  // namespace tensorloupe
