#include "core/libraries/armadillo/library.h"

namespace tensorloupe {

Library armadillo_library() { return {.adapters = {armadillo_adapters()}}; }

}  // namespace tensorloupe
