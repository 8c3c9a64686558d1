#pragma once

#include "core/adapters/library.h"

namespace tensorloupe {

Library rust_library();

}  // namespace tensorloupe
