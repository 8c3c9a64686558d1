#pragma once

#include <nlohmann/json.hpp>

#include "core/io/cursor.h"

namespace tensorloupe {

// JSON from a file. Its depth and its number of values are checked first, so the tree stays small.
nlohmann::json parse_bounded_json(const std::string& text);

// Visits the members of an object, of which only one is in memory at a time. Throws if it is no object.
using JsonVisitor = std::function<void(const std::string& key, const nlohmann::json& value)>;
void each_json_member(const std::string& text, const JsonVisitor& visit);

// Throws unless it is a list of up to kMaxRank whole numbers, none negative.
Shape lengths_in(const nlohmann::json& list, std::string_view what);

}  // namespace tensorloupe
