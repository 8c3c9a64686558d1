#pragma once

#include "core/pane/scanner.h"

// The one-line summaries.
namespace tensorloupe {

// Its view is opened.
std::string tensor_summary(const Tensor& tensor, const SummaryScanner& scanner, int precision);

// "list of 2 [float32[2, 3], None]"
std::string list_summary(const List& list);

// A view of rank 0: "0.2798".
std::string element_summary(const TensorView& view, int precision);

}  // namespace tensorloupe
