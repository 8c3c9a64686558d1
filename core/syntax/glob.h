#pragma once

#include <string>

namespace tensorloupe {

// Whether a name matches a pattern of *, ? and [...], which may be in quotes.
bool matches_glob(std::string_view pattern, const std::string& name);

}  // namespace tensorloupe
