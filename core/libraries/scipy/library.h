#pragma once

#include "core/adapters/library.h"

namespace tensorloupe {

Library scipy_library();

}  // namespace tensorloupe
