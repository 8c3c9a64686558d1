#pragma once

#include "core/format/inventory_text.h"
#include "core/operand/tensor_finder.h"
#include "core/session/context.h"

namespace tensorloupe {

struct ListRequest {
  std::optional<Operand> under;  // A value or a file. Without one, the selected frame and the named views.
  bool all_frames = false;
  bool only_bad = false;
  std::optional<std::string> glob;  // For a tensor's own name, or else its expression.
  bool all_threads = false;         // All their frames, and Python's too.
  bool gradients = false;           // Each gets a row after its tensor's.
};

// The search without an operand: a frame's variables, the views and Python's locals. Returns that frame.
std::optional<Frame> search_selected_frame(TensorFinder& finder, const Context& context);

// Reads every element of every tensor that it finds.
Inventory list(const ListRequest& request, const Context& context);

}  // namespace tensorloupe
