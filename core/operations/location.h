#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// Where and when in a model an operation runs, in its user's terms.
namespace tensorloupe {

struct SourceFrame {
  std::string function;
  std::string file;  // Empty if it is not known.
  std::optional<std::int64_t> line;
  std::string module;
  bool is_users = false;

  // In a notebook: the number of its cell, and the text of its line, which no file has.
  std::optional<std::int64_t> cell;
  std::string source;

  // "train.py:12", "In[3]:2"; or the module's name.
  std::string place() const;
};

// The innermost that is the user's; else the innermost; else null.
const SourceFrame* users_frame(const std::vector<SourceFrame>& frames);

struct Progress {
  std::optional<std::int64_t> step;  // How many are complete.
  bool is_optimising = false;        // The thread is in an optimiser's step.
};

struct ModelLocation {
  std::optional<std::string> module;  // Its path, which is empty for the outermost.
  std::optional<std::int64_t> layer;
  bool is_backward = false;
  std::vector<SourceFrame> forward;  // Those that made its node. Empty if they are not known.
};

}  // namespace tensorloupe
