#pragma once

#include "core/adapters/adapter.h"

// The objects that are lists of ggml's tensors.
namespace tensorloupe::ggml {

Reading read_graph(const Value& object);
Reading read_llama_model(const Value& model);
Reading read_llama_context(const Value& context);

}  // namespace tensorloupe::ggml
