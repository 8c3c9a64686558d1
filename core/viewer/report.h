#pragma once

#include "core/format/resolved_tensor.h"
#include "core/scan/engine/job.h"

namespace tensorloupe::viewer {

// The page as one file that needs no server, with a tensor in it and perhaps its reference.
struct Report {
  std::string html;
  std::string remark;  // Empty if it has every element.
};

// The tensor has some elements, and they are numbers. `reference` may be null.
Report report_of(const ResolvedTensor& tensor, const ResolvedTensor* reference, int precision, Job& job);

}  // namespace tensorloupe::viewer
