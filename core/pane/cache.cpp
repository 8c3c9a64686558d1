#include "core/pane/cache.h"

#include <utility>

namespace tensorloupe {
namespace {

constexpr std::size_t kMostEntries = 1024;

PaneCache::Lines selected(const PaneCache::Lines& lines, std::optional<std::int64_t> position) {
  if (!lines || !position) return lines;
  // The tensor may have shrunk since the front end learnt the position.
  if (*position < 0 || *position >= std::ssize(*lines)) return std::vector<Child>();
  return std::vector{(*lines)[*position]};
}

}  // namespace

PaneCache::Lines PaneCache::lines(const PaneRequest& request, const std::function<Lines()>& read) {
  if (request.value_id == 0) return selected(read(), request.position);
  const std::pair key{request.value_id, request.path};
  const std::pair moment{request.stop_id, request.revision};
  {
    const std::scoped_lock lock(mutex_);
    if (std::exchange(moment_, moment) != moment) entries_.clear();
    const auto found = entries_.find(key);
    if (found != entries_.end() && (found->second.has_texts || !request.with_texts))
      return selected(found->second.lines, request.position);
  }
  const Lines lines = read();
  const std::scoped_lock lock(mutex_);
  if (entries_.size() == kMostEntries) entries_.clear();
  if (moment_ == moment) entries_[key] = {lines, request.with_texts};
  return selected(lines, request.position);
}

void PaneCache::clear() {
  const std::scoped_lock lock(mutex_);
  entries_.clear();
}

}  // namespace tensorloupe
