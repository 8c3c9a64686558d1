#include "core/libraries/armadillo/library.h"

namespace tensorloupe {

Library armadillo_library() { return {.adapters = {armadillo_adapters()}, .formats = {&kArmadilloFormat}}; }

}  // namespace tensorloupe
