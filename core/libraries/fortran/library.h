#pragma once

#include "core/adapters/library.h"

namespace tensorloupe {

Library fortran_library();

}  // namespace tensorloupe
