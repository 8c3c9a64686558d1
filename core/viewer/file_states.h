#pragma once

#include <map>
#include <set>

#include "core/io/file.h"

namespace tensorloupe::viewer {

// Differs once a file has been written, replaced or removed.
using FileStates = std::map<Path, std::array<std::int64_t, 4>>;

FileStates states_of(const std::set<Path>& files);
bool have_changed(const FileStates& states);

// The paths, and the files that each may stand for: a folder's or an index's shards, or a trace's events.
std::set<Path> with_inner_files(const std::set<Path>& paths);

// Those whose headers no longer describe them after a write. A trace has none, as it only grows.
std::set<Path> files_with_headers(const Path& path);

}  // namespace tensorloupe::viewer
