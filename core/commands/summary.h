#pragma once

#include "core/commands/evaluator.h"

namespace tensorloupe {

// The one-line summary of a value, or absent if it is no tensor. Throws if it is one, but cannot be read.
std::optional<std::string> summary_of(const Value& value, const Settings& settings);

}  // namespace tensorloupe
