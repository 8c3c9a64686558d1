#pragma once

#include "core/files/file_formats.h"

// What lies in a folder beside its checkpoint.
namespace tensorloupe {

// False only if it plainly has none: a configuration, a vocabulary, a picture, or a folder of those.
// The files that are `opened` do not count.
bool may_hold_tensors(const Path& path, const std::set<Path>& opened, Job& job);

}  // namespace tensorloupe
