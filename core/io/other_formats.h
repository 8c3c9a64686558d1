#pragma once

#include "core/io/file.h"

namespace tensorloupe {

// Why the file cannot be read, if it is of a known format that we do not read.
std::optional<Error> other_format_error(const Path& path, const Bytes& file);

}  // namespace tensorloupe
