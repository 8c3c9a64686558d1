#include "core/libraries/mlx/library.h"

#include "core/operations/operations.h"

namespace tensorloupe {
namespace {

std::unique_ptr<OperationFinder> mlx_finder() {
  return unseen_library("MLX", {"_ZN3mlx4core4evalE", "_ZN3mlx4core10async_evalE"});
}

}  // namespace

Library mlx_library() {
  return {.adapters = {mlx_adapters()},
          .python_classes = {mlx_python_class()},
          .operation_finders = {mlx_finder}};
}

}  // namespace tensorloupe
