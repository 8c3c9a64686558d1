#pragma once

#include "core/operand/found_tensors.h"
#include "core/operand/open_context.h"

// Lists the tensors of a Python program, by names that start with "py:".
namespace tensorloupe {

// Those under an object, which `path` names.
void search_python_object(const Value& object, const std::string& path, const OpenContext& context,
                          FoundTensors& found);

// Those in the frame that `py:NAME` looks in first; or in all the user's own frames of the selected thread.
// There may be none.
enum class PythonFrames : std::uint8_t { Nearest, Users };
void search_python_frames(PythonFrames which, const OpenContext& context, FoundTensors& found);

}  // namespace tensorloupe
