#pragma once

#include "core/adapters/library.h"

namespace tensorloupe {

Library executorch_library();

std::span<const Adapter> executorch_tensor_adapters();
std::span<const Adapter> executorch_evalue_adapters();
Style executorch_style();

// Annotations::details_of_whole: a tensor is logged as it lies in memory, and a number, a string or a list
// bare.
enum class ExecutorchLogging : std::uint8_t { InIndexOrder, InMemoryOrder, Bare };
std::unique_ptr<OperationFinder> executorch_operation_finder();

}  // namespace tensorloupe
