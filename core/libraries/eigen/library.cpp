#include "core/libraries/eigen/library.h"

namespace tensorloupe {

Library eigen_library() {
  return {
      .adapters = {eigen_dense_adapters(), eigen_tensor_adapters(), eigen_sparse_adapters()},
      .element_classes = {{"Eigen::half", "float16"}, {"Eigen::bfloat16", "bfloat16"}},
      .header_folders = {"/Eigen/"},
  };
}

}  // namespace tensorloupe
