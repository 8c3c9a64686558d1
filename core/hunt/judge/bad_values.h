#pragma once

#include "core/hunt/judge/request.h"
#include "core/hunt/judge/suspects.h"

namespace tensorloupe::hunt {

// Tells new bad values from those that are inherited or meant. docs/hunting.md has the rules.
class BadValues {
 public:
  // `suspects` is null if each finding is reported at once.
  BadValues(std::optional<BadTest> test, Suspects* suspects) : test_(std::move(test)), suspects_(suspects) {}

  struct Outcome {
    std::optional<Verdict> verdict;
    std::vector<std::optional<Step::Measures>> measures;  // Of each output.
    std::shared_ptr<Suspect> suspect;                     // Of the verdict, if it is to be followed.
  };
  // If this operation is left out, the first one that is not will report the values.
  enum class Interest : std::uint8_t { Wanted, Ignored, LeftOut };
  Outcome judge(OpenOperation& operation, const std::function<Interest()>& interest_in, Job& job);

  // Whether `judge` would surely find only a mask in the output, which is then remembered.
  bool follow_mask(const Operation& operation, const std::vector<Extremes>& inputs, const Extremes& output);

  // Tracer::hand_over.
  void hand_over(OpenOperation& reader, Receiver receiver, Job& job);

  // For memory that holds healthy values now.
  void forget(Range written, bool is_all_written);

  // They cover all the memory of which anything is remembered.
  std::vector<Range> remembered(std::size_t most) const;

  // Before a collective. Bad values that its outputs have from then on come from another rank.
  void receive(OpenOperation& collective, Job& job);

  // Operations that passed on bad values which were never reported, and are no masks.
  std::int64_t unreported_count() const { return unreported_count_; }

 private:
  struct Health {
    Tally tally;  // Empty under --when, and it may be where nothing is bad.
    std::int64_t bad = 0;
    std::int64_t first = 0;
    std::optional<Step::Measures> measures;
  };
  struct Source {
    std::size_t position;
    std::optional<Health> health;  // Absent if it was overwritten.
    Origin origin;
  };
  class Output;

  bool tests_size() const;
  Health measure(const OpenedTensor& opened, Job& job) const;
  std::optional<Source> as_source(OpenOperation& operation, std::size_t position, Job& job) const;
  static std::vector<Suspects::Use> uses_in(const std::vector<Source>& sources);
  void absorb(OpenOperation& operation, std::size_t output, Job& job);
  void record(const OpenedTensor& opened, const Health& health, const Origin& origin);
  std::optional<Origin> origin_of(const ResolvedTensor& tensor, const Health& health,
                                  const Scope& scope) const;
  Origin unexplained(const OpenedTensor& opened) const;

  std::optional<BadTest> test_;
  Suspects* suspects_;
  Provenance provenance_;
  Provenance received_;
  std::int64_t unreported_count_ = 0;
};

}  // namespace tensorloupe::hunt
