#pragma once

#include "core/format/picture.h"
#include "core/io/sink.h"

namespace tensorloupe {

// What is no part of the picture is transparent.
void write_png(const Picture& picture, Sink& sink);

}  // namespace tensorloupe
