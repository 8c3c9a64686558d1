#include "core/trace/alignment.h"

#include <algorithm>

#include "core/base/text.h"

namespace tensorloupe {

OperationKey::OperationKey(std::string operation, std::string_view own_name, std::int64_t position)
    : op(std::move(operation)), name(own_name), output(position) {
  constexpr std::string_view kPrefix = "node_";
  if (own_name.starts_with(kPrefix) && parse_integer(own_name.substr(kPrefix.size()))) name.clear();
}

Alignment::Alignment(const Trace& reference, Job& job) {
  job.begin_pass(reference.size());
  for (std::int64_t position = 0; position < reference.size(); ++position) {
    job.checkpoint(1);
    const TraceEvent event = reference.at(position);
    shapes_.push_back(event.fingerprint ? event.fingerprint->shape : Shape{});
    lists_.push_back(
        event.op ? &unpaired_[{*event.op, event.own_name.value_or(""), event.place.output.value_or(0)}]
                 : nullptr);
    if (lists_.back() != nullptr) lists_.back()->insert(position);
  }
  if (unpaired_.empty()) {
    throw Error(ErrorKind::BadFile,
                shown_path(reference.folder()) + " does not say which operations made its tensors",
                "record it with tensor-hunt --to, or compare it with tensor-trace --against");
  }
}

std::vector<std::int64_t> Alignment::candidates(const OperationKey& key, const Shape& shape) const {
  constexpr std::int64_t kReach = 512;
  constexpr std::int64_t kShortReach = 32;
  constexpr std::size_t kMost = 8;
  std::vector<std::int64_t> found;
  const auto list = unpaired_.find(key);
  if (list == unpaired_.end()) return found;
  const bool is_named = !key.name.empty();
  const auto add = [&](std::int64_t position) {
    if (is_named || position == next_ || shapes_[position] == shape) found.push_back(position);
  };
  const auto first = list->second.lower_bound(next_);
  for (auto at = first;
       at != list->second.end() && found.size() < kMost && (is_named || *at < next_ + kReach); ++at)
    add(*at);
  const std::size_t later = found.size();
  for (auto at = std::reverse_iterator(first);
       at != list->second.rend() && found.size() < later + kMost && *at >= next_ - kReach; ++at)
    add(*at);
  // A name comes again in the next graph, which is further away than a node that was only put off.
  if (is_named && later != 0 && later < found.size() &&
      next_ - found[later] < std::min(kShortReach, found.front() - next_))
    std::swap(found.front(), found[later]);
  return found;
}

std::vector<Alignment::Unpaired> Alignment::unpaired_in(std::int64_t begin, std::int64_t end) const {
  std::vector<Unpaired> found;
  for (const auto& [key, positions] : unpaired_) {
    if (const auto first = positions.lower_bound(begin); first != positions.end() && *first < end)
      found.push_back({&key, *first, std::distance(first, positions.lower_bound(end))});
  }
  std::ranges::sort(found, {}, &Unpaired::first);
  return found;
}

void Alignment::pair(std::int64_t position) {
  lists_.at(position)->erase(position);
  next_ = position + 1;
}

}  // namespace tensorloupe
