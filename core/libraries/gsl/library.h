#pragma once

#include "core/adapters/library.h"

namespace tensorloupe {

Library gsl_library();

std::span<const Adapter> gsl_adapters();

}  // namespace tensorloupe
