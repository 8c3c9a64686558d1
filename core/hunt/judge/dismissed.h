#pragma once

#include "core/hunt/judge/open_operation.h"

namespace tensorloupe::hunt {

// Past so many, the rest are counted as one, with that op.
inline constexpr std::size_t kMostDismissedPlaces = 512;
inline constexpr const char* kOtherPlaces = "other operations";

// The bad values of one place that are no findings.
struct Dismissed {
  std::string op;
  std::string name;
  std::vector<SourceFrame>
      frames;  // The innermost, and the user's. For a backward node, of its forward call.
  bool is_backward = false;
  std::int64_t count = 0;
  std::string by;  // What has discarded the first.

  std::string key() const;
  OperationId id() const { return {op, name, frames.empty() ? "" : frames.front().place()}; }
};

// With a count of 0.
Dismissed dismissed_at(OpenOperation& operation);

// To the one of the same place, if there is one.
void add_dismissed(std::vector<Dismissed>& all, Dismissed more);

}  // namespace tensorloupe::hunt
