#include "core/hunt/judge/dismissed.h"

#include <fmt/core.h>

#include <algorithm>

namespace tensorloupe::hunt {

std::string Dismissed::key() const {
  std::string text = fmt::format("{}\n{}\n{}", op, name, is_backward);
  for (const SourceFrame& frame : frames) text += fmt::format("\n{}:{}", frame.file, frame.line.value_or(0));
  return text;
}

Dismissed dismissed_at(OpenOperation& operation) {
  const ModelLocation& location = operation.location();
  std::vector<SourceFrame> frames = location.forward.empty() ? operation.python() : location.forward;
  if (frames.empty()) frames = native_frames(operation.callers());
  Dismissed place{operation.operation().op, operation.operation().name, {}, location.is_backward};
  if (frames.empty()) return place;
  const SourceFrame* const users = users_frame(frames);
  if (users != &frames.front() && !frames.front().file.empty()) place.frames.push_back(frames.front());
  place.frames.push_back(*users);
  return place;
}

void add_dismissed(std::vector<Dismissed>& all, Dismissed more) {
  auto same = std::ranges::find(all, more.key(), &Dismissed::key);
  if (same == all.end() && all.size() >= kMostDismissedPlaces) {
    more = {.op = kOtherPlaces, .count = more.count};
    same = std::ranges::find(all, more.op, &Dismissed::op);
  }
  if (same == all.end()) return all.push_back(std::move(more));
  same->count += more.count;
}

}  // namespace tensorloupe::hunt
