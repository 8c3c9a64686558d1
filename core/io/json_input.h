#pragma once

#include <nlohmann/json.hpp>

#include "core/io/cursor.h"

namespace tensorloupe {

// JSON from a file. Its depth and its number of values are checked first, so the tree stays small.
nlohmann::json parse_bounded_json(const std::string& text);

// Throws unless it is a list of up to kMaxRank whole numbers, none negative.
Shape lengths_in(const nlohmann::json& list, std::string_view what);

}  // namespace tensorloupe
