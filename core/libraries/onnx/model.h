#pragma once

#include "core/io/wire.h"

namespace tensorloupe {

// Whether the message is a ModelProto, and no tensor or container of them.
bool is_onnx_model(const Bytes& message, Job& job);

// Where a model has numbers.
struct OnnxValues {
  enum class Kind : std::uint8_t { Tensor, Sparse, Float, Floats };
  static constexpr std::uint64_t kFloatField = 2;
  static constexpr std::uint64_t kFloatsField = 7;

  std::string name;
  Kind kind;
  Bytes message;  // A TensorProto; or for floats, the AttributeProto that has them in those fields.
};

// Visits the initialisers and the nodes' attributes: of the graph, its subgraphs, functions and training.
using OnnxVisitor = std::function<void(const OnnxValues&)>;
void each_onnx_tensor(const Bytes& model, Job& job, const OnnxVisitor& visit);

// The file that a TensorProto's external_data names. Empty if there is none.
std::string onnx_external_file(const Bytes& tensor, Job& job);

// The bytes that a TensorProto's external_data names. `files` keeps those that are open.
Bytes onnx_external_data(const Bytes& tensor, std::map<Path, Bytes>& files, Job& job);

}  // namespace tensorloupe
