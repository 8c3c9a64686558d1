#include "core/trace/run_alignment.h"

#include <algorithm>
#include <deque>

#include "core/trace/alignment.h"

namespace tensorloupe {
namespace {

struct Step {
  std::int64_t key;
  bool is_named;
  std::size_t shape;

  // A few of its values, and how far they may be off in a tensor that is the same but for rounding.
  std::array<float, 3> values{};
  float slack = 0;
};

using Keys = std::map<std::pair<std::string, OperationKey>, std::int64_t>;

std::vector<Step> steps_of(const Trace& trace, Keys& keys, Job& job) {
  constexpr double kSlack = 0.02;
  std::vector<Step> steps;
  job.begin_pass(trace.size());
  for (std::int64_t position = 0; position < trace.size(); ++position) {
    job.checkpoint(1);
    const TraceEvent event = trace.at(position);
    const Fingerprint known = event.fingerprint.value_or(Fingerprint{});
    const OperationKey key(event.op.value_or(""), event.own_name.value_or(""),
                           event.place.output.value_or(0));
    Step& step =
        steps.emplace_back(Step{keys.emplace(std::pair(event.place.site, key), keys.size()).first->second,
                                !key.name.empty(), std::hash<std::string>()(list_text(known.shape))});
    const std::map<std::string, double> numbers(known.numbers.begin(), known.numbers.end());
    const auto number = [&](const char* name) {
      return static_cast<float>(numbers.contains(name) ? std::clamp(numbers.at(name), -1e30, 1e30) : 0);
    };
    step.values = {number("first[0]"), number("last[0]"), number("mean")};
    step.slack = static_cast<float>(kSlack * std::max(std::abs(number("mean")), number("std")));
  }
  return steps;
}

class Aligner {
 public:
  Aligner(const std::vector<Step>& ours, const std::vector<Step>& theirs) : ours_(ours), theirs_(theirs) {}

  // How many steps of each side have no partner before the next pair.
  std::optional<std::pair<std::size_t, std::size_t>> skip_at(std::size_t i, std::size_t j) const {
    constexpr std::size_t kReach = 512;
    constexpr std::size_t kShortReach = 8;
    if (are_near(i, j)) return {{0, 0}};
    // Far away, another layer has the same operations.
    const bool fits = have_one_key(i, j) && have_one_shape(i, j);
    for (std::size_t total = 1; total <= (have_one_key(i, j) ? kShortReach : kReach); ++total) {
      for (std::size_t left = 0; left <= total; left += total > kShortReach ? total : 1) {
        const std::size_t right = total - left;
        const bool is_one_sided = left == 0 || right == 0;
        if (fits ? is_one_sided && are_near(i + left, j + right) && !are_near(i + 1, j + 1)
                 : are_near(i + left, j + right) || (!have_one_key(i, j) && start_alike(i + left, j + right)))
          return {{left, right}};
      }
      if (total == 1 && have_one_key(i, j) && start_alike(i + 1, j + 1)) break;
    }
    if (have_one_key(i, j)) return {{0, 0}};
    return std::nullopt;
  }

 private:
  bool have_one_key(std::size_t i, std::size_t j) const {
    return i < ours_.size() && j < theirs_.size() && ours_[i].key == theirs_[j].key;
  }
  bool have_one_shape(std::size_t i, std::size_t j) const { return ours_[i].shape == theirs_[j].shape; }

  bool are_near(std::size_t i, std::size_t j) const {
    return have_one_key(i, j) && have_one_shape(i, j) &&
           std::ranges::equal(ours_[i].values, theirs_[j].values, [&](float left, float right) {
             return std::abs(left - right) <= theirs_[j].slack;
           });
  }

  bool start_alike(std::size_t i, std::size_t j) const {
    constexpr std::size_t kLength = 3;
    for (std::size_t k = 0; k < kLength; ++k) {
      if (k != 0 && i + k == ours_.size() && j + k == theirs_.size()) break;
      if (!have_one_key(i + k, j + k) || !have_one_shape(i + k, j + k)) return false;
    }
    return true;
  }

  const std::vector<Step>& ours_;
  const std::vector<Step>& theirs_;
};

}  // namespace

std::vector<std::optional<std::int64_t>> align_runs(const Trace& run, const Trace& reference, Job& job) {
  Keys keys;
  const std::vector<Step> ours = steps_of(run, keys, job);
  const std::vector<Step> theirs = steps_of(reference, keys, job);
  const Aligner aligner(ours, theirs);
  std::vector<std::optional<std::int64_t>> partners(ours.size());
  std::vector<bool> is_taken(theirs.size());
  for (std::size_t i = 0, j = 0; i < ours.size() && j < theirs.size(); ++i, ++j) {
    job.checkpoint(0);
    const auto skip = aligner.skip_at(i, j);
    if (!skip) continue;
    i += skip->first;
    j += skip->second;
    partners[i] = j;
    is_taken[j] = true;
  }

  // A graph may run its named nodes in another order.
  std::map<std::int64_t, std::deque<std::int64_t>> spare;
  for (std::size_t j = 0; j < theirs.size(); ++j) {
    if (!is_taken[j] && theirs[j].is_named) spare[theirs[j].key].push_back(static_cast<std::int64_t>(j));
  }
  for (std::size_t i = 0; i < ours.size(); ++i) {
    const auto found = spare.find(ours[i].key);
    if (partners[i] || found == spare.end() || found->second.empty()) continue;
    partners[i] = found->second.front();
    found->second.pop_front();
  }
  return partners;
}

}  // namespace tensorloupe
