#include "core/libraries/tensorflow/library.h"

#include "core/operations/operations.h"

namespace tensorloupe {
namespace {

std::unique_ptr<OperationFinder> tensorflow_finder() {
  return unseen_library("TensorFlow",
                        {"TFE_Execute", "TF_SessionRun", "_ZN10tensorflow13DirectSession11RunInternalE"});
}

}  // namespace

Library tensorflow_library() {
  return {
      .adapters = {tensor_proto_adapters(), tensorflow_adapters()},
      .formats = {&kTensorFlowFormat},
      .operation_finders = {tensorflow_finder},
  };
}

}  // namespace tensorloupe
