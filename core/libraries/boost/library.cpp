#include "core/libraries/boost/library.h"

namespace tensorloupe {

Library boost_library() { return {.adapters = {multi_array_adapters(), ublas_adapters()}}; }

}  // namespace tensorloupe
