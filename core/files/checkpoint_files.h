#pragma once

#include "core/files/file_formats.h"

// Checkpoints that are more than one file.
namespace tensorloupe {

// A folder, or the index of a sharded checkpoint.
bool names_several_files(const Path& path);

// The whole checkpoint that `path` stands for: a folder's model or its .npy files, the shards in an index,
// all the parts of a split file, or just that file. Unless it is read raw, a quantized weight is one entry.
TensorFile read_checkpoint(const Path& path, ReadOptions options, Job& job);

// The same, but of a split file only that part, if it has the entry.
TensorFile read_for_entry(const Location& location, ReadOptions options, Job& job);

}  // namespace tensorloupe
