#pragma once

#include "core/operand/resolve.h"
#include "core/scan/engine/byte_stream.h"
#include "core/session/context.h"

namespace tensorloupe {

struct LoadRequest {
  OperandPair operands;  // The first, in the program, gets the values of the second.
  bool may_cast = false;
};

struct LoadResult {
  ResolvedTensor destination;
  ResolvedTensor source;
  ByteStream::Losses losses;
};

// Nothing is written unless the shapes agree, and all of the source can be read and converted.
LoadResult load(const LoadRequest& request, const Context& context);

}  // namespace tensorloupe
