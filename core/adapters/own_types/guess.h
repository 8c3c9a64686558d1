#pragma once

#include "core/adapters/kit/checked_tensor.h"

namespace tensorloupe {

// Whether a struct that no adapter knows has data and a shape under the usual names.
bool looks_like_tensor(const TypePtr& type);

// Such a struct, with a note that says which members were taken. Where the names leave a choice, this throws,
// and the error holds a description to fill in.
Reading read_by_guess(const Value& object);

}  // namespace tensorloupe
