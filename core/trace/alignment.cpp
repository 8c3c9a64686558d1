#include "core/trace/alignment.h"

#include <algorithm>
#include <cmath>

#include "core/base/text.h"

namespace tensorloupe {
namespace {

// How many events in a row may be told from their neighbours by values that are only near. Further away,
// another layer or step has the same operations, and much the same values.
constexpr std::int64_t kNeighbours = 8;

constexpr auto kSampled = std::to_array<std::string_view>(
    {"mean", "std", "first[0]", "first[1]", "first[2]", "last[0]", "last[1]", "last[2]"});

}  // namespace

EventKey::EventKey(const TraceEvent& event)
    : site(event.place.site),
      op(event.op.value_or("")),
      name(event.own_name.value_or("")),
      output(event.place.output.value_or(0)) {
  constexpr std::string_view kPrefix = "node_";
  if (name.starts_with(kPrefix) && parse_integer(name.substr(kPrefix.size()))) name.clear();
}

Aligner::Sketch::Sketch(const TraceEvent& event) {
  if (!event.place.line.empty()) line = std::hash<std::string>()(event.place.line);
  if (!event.fingerprint) return;
  shape = std::hash<std::string>()(list_text(event.fingerprint->shape));
  hash = event.fingerprint->hash;
  for (const auto& [key, value] : event.fingerprint->numbers) {
    if (const auto* const found = std::ranges::find(kSampled, key); found != kSampled.end())
      samples.at(found - kSampled.begin()) = static_cast<float>(std::clamp(value, -1e30, 1e30));
  }
}

// The slack allows for quantisation.
Aligner::Likeness Aligner::Sketch::likeness_to(const Sketch& record) const {
  if (!hash || shape != record.shape) return Likeness::Far;
  if (hash == record.hash) return Likeness::Identical;
  const double slack = std::max(0.02 * std::abs(record.samples[0]), 0.25 * record.samples[1]);
  const auto is_near = [&](float ours, float theirs) { return std::abs(ours - theirs) <= slack; };
  return std::ranges::equal(samples, record.samples, is_near) ? Likeness::Near : Likeness::Far;
}

Aligner::Aligner(const Trace& reference, Job& job) {
  job.begin_pass(reference.size());
  for (std::int64_t record = 0; record < reference.size(); ++record) {
    job.checkpoint(1);
    const TraceEvent event = reference.at(record);
    sketches_.emplace_back(event);
    ports_.add_record(event);
    lists_.emplace_back(unpaired_.try_emplace(EventKey(event)).first)->second.insert(record);
  }
}

Aligner::Pair Aligner::pair_with(std::int64_t record, const Sketch& sketch) const {
  return {record, sketch.likeness_to(sketches_[record]),
          sketch.line != 0 && sketch.line == sketches_[record].line};
}

// Unpaired records with that key, the likeliest first: those that follow the last pair, and then, since
// operations may change their order, those that were passed over. Without a name, they must have that shape,
// unless they come next.
std::vector<std::int64_t> Aligner::candidates(const EventKey& key, const Sketch& sketch) const {
  constexpr std::int64_t kReach = 512;
  constexpr std::int64_t kShortReach = 32;
  constexpr std::size_t kMost = 8;
  std::vector<std::int64_t> found;
  const auto list = unpaired_.find(key);
  if (list == unpaired_.end()) return found;
  const bool is_named = !key.name.empty();
  const auto add = [&](std::int64_t record) {
    if (is_named || record == next_ || sketches_[record].shape == sketch.shape) found.push_back(record);
  };
  const auto first = list->second.lower_bound(next_);
  for (auto at = first;
       at != list->second.end() && found.size() < kMost && (is_named || *at < next_ + kReach); ++at)
    add(*at);
  if (key.op.empty() && !is_named) return found;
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

std::optional<Aligner::Pair> Aligner::choose(const EventKey& key, const Sketch& sketch) const {
  const std::vector<std::int64_t> records = candidates(key, sketch);
  if (records.empty()) return std::nullopt;
  Pair best = pair_with(records.front(), sketch);
  const bool next_fits = best.record == next_ && sketches_[next_].shape == sketch.shape;
  // Once the runs have parted, values are expected to differ, and cannot choose a record.
  if (!key.name.empty() || (next_fits && !far_.empty() && !doubtful_)) return best;
  for (const std::int64_t record : records) {
    const Pair pair = pair_with(record, sketch);
    const bool follows_doubtful = doubtful_ && record == doubtful_->record + 1;
    if (pair.likeness == Likeness::Near && next_fits && std::abs(record - next_) > kNeighbours &&
        !follows_doubtful)
      continue;
    if (pair.likeness > best.likeness || (best.likeness == Likeness::Far && follows_doubtful)) best = pair;
  }
  return best;
}

// An extra event that looked like the next record but for its values has taken that record from this one.
std::size_t Aligner::undo_for(const EventKey& key, const Sketch& sketch) {
  if (doubtful_ || !key.name.empty() || std::ssize(far_) > kNeighbours) return 0;
  const auto taken = std::ranges::find_if(far_, [&](std::int64_t record) {
    return lists_[record]->first == key && sketch.likeness_to(sketches_[record]) != Likeness::Far;
  });
  const std::span<const std::int64_t> undone(taken, far_.end());
  for (const std::int64_t record : undone) lists_[record]->second.insert(record);
  if (!undone.empty()) next_ = undone.front();
  far_.erase(taken, far_.end());
  return undone.size();
}

void Aligner::accept(Pair pair) {
  lists_[pair.record]->second.erase(pair.record);
  next_ = pair.record + 1;
  lines_agree_ = pair.has_same_line;
  far_.push_back(pair.record);
  if (pair.likeness != Likeness::Far) far_.clear();
}

std::optional<Aligner::Match> Aligner::add(const TraceEvent& event) {
  EventKey key(event);
  if (ports_.is_port(event)) key.name = ports_.in_reference(event).value_or(key.name);
  const Sketch sketch(event);
  std::optional<Pair> pair = choose(key, sketch);
  const std::size_t undone = !pair || pair->likeness == Likeness::Far ? undo_for(key, sketch) : 0;
  if (undone != 0) pair = pair_with(next_, sketch);
  if (!pair) return std::nullopt;

  Match match{.record = pair->record, .undone = undone};
  if (const std::optional<Pair> before = std::exchange(doubtful_, {})) {
    match.confirms_doubtful = before->likeness == Likeness::Far ? pair->record == before->record + 1
                                                                : pair->record > before->record;
    if (match.confirms_doubtful) accept(*before);
  }
  match.skipped = std::max<std::int64_t>(pair->record - next_, 0);
  // On another line, two runs of one script have taken different branches.
  const bool is_out_of_place = pair->record != next_ || sketches_[next_].shape != sketch.shape ||
                               (lines_agree_ && !pair->has_same_line);
  match.is_in_doubt =
      is_out_of_place && pair->likeness != Likeness::Identical && key.name.empty() && !key.op.empty();
  if (match.is_in_doubt) {
    doubtful_ = pair;
  } else {
    accept(*pair);
  }
  return match;
}

void Aligner::finish() {
  if (const std::optional<Pair> last = std::exchange(doubtful_, {})) accept(*last);
}

std::vector<Aligner::Unpaired> Aligner::unpaired_in(std::int64_t begin, std::int64_t end) const {
  std::vector<Unpaired> found;
  for (const auto& [key, records] : unpaired_) {
    if (const auto first = records.lower_bound(begin);
        first != records.end() && *first < end && is_shared(*first))
      found.push_back({&key, *first, std::distance(first, records.lower_bound(end))});
  }
  std::ranges::sort(found, {}, &Unpaired::first);
  return found;
}

std::vector<std::int64_t> Aligner::unpaired_from(std::int64_t first, std::int64_t count) const {
  const auto start = lists_[first]->second.find(first);
  return {start, std::next(start, count)};
}

std::int64_t Aligner::unshared_count() const {
  std::int64_t count = 0;
  for (const auto& [key, records] : unpaired_)
    count += ports_.is_shared(key.name, key.output) ? 0 : std::ssize(records);
  return count;
}

AlignedRuns align_runs(const Trace& run, const Trace& reference, Job& job) {
  Aligner aligner(reference, job);
  AlignedRuns aligned;
  std::vector<std::optional<std::int64_t>>& records = aligned.records;
  records.resize(run.size());
  std::vector<std::int64_t> paired;
  bool has_doubtful = false;
  job.begin_pass(run.size());
  for (std::int64_t position = 0; position < run.size(); ++position) {
    job.checkpoint(1);
    const TraceEvent event = run.at(position);
    if (!aligner.is_shared(event)) {
      aligned.unshared_events.push_back(position);
      continue;
    }
    const std::optional<Aligner::Match> match = aligner.add(event);
    if (!match) continue;
    const bool is_refuted = std::exchange(has_doubtful, match->is_in_doubt) && !match->confirms_doubtful;
    for (std::size_t count = is_refuted ? 1 : match->undone; count != 0; --count, paired.pop_back())
      records[paired.back()].reset();
    records[paired.emplace_back(position)] = match->record;
  }
  for (std::int64_t record = 0; record < reference.size(); ++record) {
    if (!aligner.is_shared(record)) aligned.unshared_records.push_back(record);
  }
  return aligned;
}

}  // namespace tensorloupe
