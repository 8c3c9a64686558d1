#pragma once

#include "core/io/wire.h"

namespace tensorloupe {

// Whether the message is a ModelProto, and no tensor or container of them.
bool is_onnx_model(const Bytes& message, Job& job);

// Visits each TensorProto among the initialisers and the nodes' attributes, of subgraphs too. A sparse one
// comes without its message.
using OnnxVisitor = std::function<void(const std::string& name, const std::optional<Bytes>& tensor)>;
void each_onnx_tensor(const Bytes& model, Job& job, const OnnxVisitor& visit);

// The bytes that a TensorProto's external_data names. `files` keeps those that are open.
Bytes onnx_external_data(const Bytes& tensor, std::map<Path, Bytes>& files, Job& job);

}  // namespace tensorloupe
