#pragma once

#include "core/adapters/library.h"

namespace tensorloupe {

Library hip_library();

}  // namespace tensorloupe
