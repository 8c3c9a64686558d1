#pragma once

#include "core/dtype/codes.h"

namespace tensorloupe {

std::span<const DtypeCode> ggml_codes();

}  // namespace tensorloupe
