#pragma once

#include "core/adapters/cpython/frames.h"

namespace tensorloupe::python {

// For each range of memory, a path from one of the user's variables to a tensor that holds it, such as
// "model.blocks[1].weight". Empty where a bounded search finds none. The outermost frame is searched first:
// its path says which layer it is.
std::vector<std::string> find_holders(const std::vector<Frame>& frames, const Release& release,
                                      const std::vector<Range>& ranges);

}  // namespace tensorloupe::python
