#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>

#include "core/pane/child.h"

namespace tensorloupe {

// A debugger asks for a pane's lines one at a time, and the lines at one path are read together. This keeps
// them until the program runs or anything is written.
class PaneCache {
 public:
  using Lines = std::optional<std::vector<Child>>;  // Absent if the value is no tensor.

  // What `request` asks for. `read` gives all the lines at its path.
  Lines lines(const PaneRequest& request, const std::function<Lines()>& read);

  void clear();

 private:
  struct Entry {
    Lines lines;
    bool has_texts = false;
  };

  std::mutex mutex_;  // LLDB may format on any thread. It is not held while reading, which calls LLDB.
  std::pair<std::uint64_t, std::uint64_t> moment_;
  std::map<std::pair<std::uint64_t, std::vector<std::int64_t>>, Entry> entries_;
};

}  // namespace tensorloupe
