#pragma once

#include "core/adapters/adapter.h"
#include "core/format/resolved_tensor.h"

namespace tensorloupe {

// With its view opened. Throws if it cannot be read, or its dtype is in doubt.
ResolvedTensor open_tensor(const std::string& expression, const std::string& type_name, const Tensor& tensor,
                           bool may_be_partial = false);

}  // namespace tensorloupe
