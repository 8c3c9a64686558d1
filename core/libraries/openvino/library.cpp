#include "core/libraries/openvino/library.h"

#include "core/operations/operations.h"

namespace tensorloupe {
namespace {

std::unique_ptr<OperationFinder> openvino_finder() {
  return unseen_library("OpenVINO", {"_ZN2ov12InferRequest5inferEv", "_ZN2ov12InferRequest11start_asyncEv"});
}

}  // namespace

Library openvino_library() {
  return {.adapters = {openvino_adapters()}, .operation_finders = {openvino_finder}};
}

}  // namespace tensorloupe
