#pragma once

#include "core/scan/statistics/matches.h"

namespace tensorloupe {

// nan, inf, nonfinite, or a comparison such as x<0 or abs>=1e4. `others` lists what else the option takes.
ElementTest parse_element_test(std::string_view text, std::string_view others = "");

}  // namespace tensorloupe
