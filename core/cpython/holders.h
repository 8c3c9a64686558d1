#pragma once

#include "core/adapters/adapter.h"
#include "core/cpython/frames.h"

namespace tensorloupe::python {

struct Holder {
  std::string path;  // From a variable: "model.blocks[1].weight". Empty if there is none.
  Address address;
  Axes axes;
};

// For each range of memory, a tensor that holds it, as far as a bounded search finds one. The outermost frame
// is searched first: its path says which layer it is.
std::vector<Holder> find_holders(const std::vector<Frame>& frames, const Release& release,
                                 const std::vector<Range>& ranges);

}  // namespace tensorloupe::python
