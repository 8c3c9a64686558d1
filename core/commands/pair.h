#pragma once

#include "core/commands/context.h"

namespace tensorloupe {

// The tensor that `arguments` name, and `other`. The view options describe that one only if it has no shape
// of its own. It may be a path without "file:".
std::pair<Heading, Heading> resolve_pair(const Arguments& arguments, const std::string& other,
                                         const Context& context);

}  // namespace tensorloupe
