#pragma once

#include "core/api/checkpoints.h"

namespace tensorloupe {

// Whole lines on an archive that has been written.
std::string saved_text(const CheckpointSaveResult& result, const Destination& destination);

}  // namespace tensorloupe
