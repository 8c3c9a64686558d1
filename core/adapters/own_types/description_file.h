#pragma once

#include "core/adapters/own_types/description.h"
#include "core/io/file.h"

namespace tensorloupe {

// An error names the file, the line and the cause.
std::vector<Description> read_descriptions(const Path& path);

// The .toml files in the user's folder of settings, in the order of their names.
std::vector<Path> user_description_files();

}  // namespace tensorloupe
