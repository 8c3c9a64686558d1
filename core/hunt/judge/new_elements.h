#pragma once

#include "core/scan/engine/job.h"

namespace tensorloupe::hunt {

// An input of an element-wise operation, in the shape of its output.
struct ElementSource {
  TensorView view;
  bool is_reported;  // Then whatever its infinities turn into is inherited.
};

// The first NaN or infinity in `output` that no source explains at the same place. All are real.
std::optional<std::int64_t> first_new_element(const TensorView& output,
                                              const std::vector<ElementSource>& sources, Job& job);

// The first whose magnitude is `least` or more, and that lies above `highest_mask`.
std::optional<std::int64_t> first_unmasked(const TensorView& view, double least, double highest_mask,
                                           Job& job);

// Whether a row along the last axis is all -inf.
bool has_masked_row(const TensorView& view, Job& job);

}  // namespace tensorloupe::hunt
