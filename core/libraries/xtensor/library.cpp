#include "core/libraries/xtensor/library.h"

namespace tensorloupe {

Library xtensor_library() { return {.adapters = {xtensor_adapters()}}; }

}  // namespace tensorloupe
