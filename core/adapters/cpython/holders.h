#pragma once

#include "core/adapters/adapter.h"
#include "core/adapters/cpython/frames.h"

namespace tensorloupe::python {

struct Holder {
  std::string path;  // From one of the user's variables: "model.blocks[1].weight". Empty if there is none.
  Axes axes;
};

// Visits the tensors that a bounded search finds under a frame's variables, until `visit` returns false. Its
// `read` throws if the tensor cannot be read.
using TensorVisitor = std::function<bool(const std::string& path, const std::function<Tensor()>& read)>;
void each_tensor(const Frame& frame, const Release& release, const TensorVisitor& visit);

// For each range of memory, a tensor that holds it, as far as a bounded search finds one. The outermost frame
// is searched first: its path says which layer it is.
std::vector<Holder> find_holders(const std::vector<Frame>& frames, const Release& release,
                                 const std::vector<Range>& ranges);

}  // namespace tensorloupe::python
