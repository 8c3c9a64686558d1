#pragma once

#include "core/adapters/adapter.h"

// The one-line summaries.
namespace tensorloupe {

// Whether a summary may read that many bytes of the tensor at that address, for its statistics.
using ScanPermit = std::function<bool(Address address, std::int64_t bytes)>;

// `view` is opened. With no permit, only the items shown are read.
std::string tensor_summary(const TensorView& view, const ScanPermit& may_scan, int precision);

// "list of 2 [float32[2, 3], None]"
std::string list_summary(const List& list);

// A view of rank 0: "0.2798".
std::string element_summary(const TensorView& view, int precision);

}  // namespace tensorloupe
