#pragma once

#include "core/dtype/codes.h"

namespace tensorloupe {

// Those that have not moved between releases, and whose encoding is certain.
std::span<const DtypeCode> pypto_codes();

}  // namespace tensorloupe
