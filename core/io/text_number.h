#pragma once

#include <optional>
#include <string_view>

#include "core/dtype/scalar.h"

namespace tensorloupe {

// One number as programs and people write it: 12, -1.5e3, 1.0D+00, nan, inf, (1+2j), True. Its decimal mark
// may be a comma. Absent for anything else.
std::optional<Scalar> parse_text_number(std::string_view text);

// As 1,234 or 1.234 is: the mark may stand between thousands.
bool may_have_thousands(std::string_view text);

}  // namespace tensorloupe
