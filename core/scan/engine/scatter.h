#pragma once

#include "core/scan/engine/job.h"

namespace tensorloupe {

// Writes `source` over `destination`, which has its dtype and shape, and shares no memory with it or with
// itself. Not a byte between the elements is written. An error says how many elements were written before it.
void scatter(TensorView source, TensorView destination, Job& job);

}  // namespace tensorloupe
