#pragma once

#include "core/libraries/ggml/node.h"

// Whether a node's memory holds its values. It does not until the node has run, and ggml's allocator gives it
// to later nodes once nothing needs it.
namespace tensorloupe::ggml {

inline constexpr const char* kNoRecordOfRuns =
    "a graph does not record which nodes have run; one that has not holds old bytes";

class Graph {
 public:
  explicit Graph(const Value& object);

  std::int64_t count() const { return nodes_.count; }
  Value node(std::int64_t index) const;
  std::optional<std::int64_t> index_of(Address tensor) const;

  bool is_progress_known() const { return done_ + (is_busy_ ? 1 : 0) == begun_; }
  bool has_not_begun(std::int64_t index) const { return index >= begun_; }

  // The index of a leaf is -1.
  Doubt doubt(const Node& tensor, std::int64_t index);

 private:
  void find_progress(Debugger& debugger);
  void note_start_of(Address part);

  Value first_;  // For its type and its scope.
  NodeList nodes_;
  std::int64_t done_ = 0;  // At least so many have run.
  std::int64_t begun_;     // At most so many have begun.
  bool is_busy_ = false;
  std::vector<Range> spans_;  // From the last that has begun, backwards.
};

// For a tensor that is not named through its graph. That is looked for in the tensor's own context.
Doubt doubt_of(const Node& tensor);

}  // namespace tensorloupe::ggml
