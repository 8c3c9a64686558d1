#pragma once

#include "core/dtype/codes.h"

namespace tensorloupe {

std::span<const DtypeCode> marian_codes();

}  // namespace tensorloupe
