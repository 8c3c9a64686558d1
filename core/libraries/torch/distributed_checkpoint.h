#pragma once

#include "core/io/format.h"

namespace tensorloupe::torch {

// The folder that torch.distributed.checkpoint writes, with each tensor put together from its pieces. Absent
// for any other folder.
std::optional<FileContents> list_distributed_checkpoint(const Path& folder, Job& job);

}  // namespace tensorloupe::torch
