// XLA compiles each computation to code of its own. Its log, exp and the like choose a NaN or an infinity
// with a mask, so the CPU does not trap either.
#include "core/operations/operations.h"
#include "core/libraries/jax/library.h"

namespace tensorloupe {

std::unique_ptr<OperationFinder> jax_operation_finder() {
  return stateless_finder({"PyInit__jax", "PyInit_xla_extension"}, [](const LoadedCode& code) -> Coverage {
    if (!code.symbol("PyInit__jax") && !code.symbol("PyInit_xla_extension")) return {};
    return {.blind_spot =
                "JAX's compiled code is not followed, and can make a bad value without a trap. "
                "JAX_DEBUG_NANS=1 and JAX_DEBUG_INFS=1 have JAX check it"};
  });
}

}  // namespace tensorloupe
