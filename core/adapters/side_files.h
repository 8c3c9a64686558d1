#pragma once

#include "core/adapters/file_formats.h"

// What lies in a folder beside its checkpoint.
namespace tensorloupe {

// False only if it plainly has none: a configuration, a vocabulary, a picture, or a folder of those.
bool may_hold_tensors(const Path& path, Job& job);

}  // namespace tensorloupe
