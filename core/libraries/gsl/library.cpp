#include "core/libraries/gsl/library.h"

namespace tensorloupe {

Library gsl_library() { return {.adapters = {gsl_adapters()}}; }

}  // namespace tensorloupe
