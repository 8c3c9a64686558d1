#include "core/libraries/kokkos/library.h"

namespace tensorloupe {

Library kokkos_library() { return {.adapters = {kokkos_adapters()}, .complex_classes = {"Kokkos::complex"}}; }

}  // namespace tensorloupe
