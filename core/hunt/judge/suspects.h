#pragma once

#include <deque>
#include <set>

#include "core/hunt/judge/events.h"

namespace tensorloupe::hunt {

// A new bad value whose finding is held back.
struct Suspect {
  std::int64_t number;
  Dismissed* place = nullptr;
  std::optional<Finding> finding;  // It is dropped long after the suspect was cleared.
  Progress made_in;
  bool is_familiar = false;  // Its place has made others, which did no harm. So less of it is noted.
  bool is_settled = false;   // It is reported or ignored.
  bool is_excused = false;   // GradScaler skips its step.
  bool is_made_in_parameter = false;
  std::int64_t open_carriers = 0;
  std::int64_t carriers = 0;
  std::optional<OperationId> discarded_by;  // The first.
  std::set<std::int64_t> discarded_at;      // The depths of those carriers.
  std::vector<Dismissed*> merged;           // The places of others whose values have gone into its own.
};

// A tensor that holds a suspect's values.
struct Carrier {
  std::shared_ptr<Suspect> suspect;
  TensorView view;
  std::int64_t thread;
  bool is_open;  // No operation has taken it yet.
  Trail trail;
  std::weak_ptr<Carrier> parent;
  std::int64_t depth = 0;  // How many operations lie between it and the one that made the suspect.

  // That is no evidence. But if a carrier near it is discarded, this has only served to find out where.
  bool is_compared = false;
  bool is_gone = false;  // Then it waits for that.
};

// Follows each new bad value until it does harm, or until all that was computed from it has come out healthy.
// docs/hunting.md has the rules.
class Suspects {
 public:
  // An input that has bad values of a carrier.
  struct Use {
    std::shared_ptr<Carrier> carrier;
    bool has_nan;
    std::size_t position = 0;
  };

  // For an operation that is a finding. It must be held or settled before `end_operation`.
  std::shared_ptr<Suspect> begin() { return std::make_shared<Suspect>(Suspect{++begun_}); }

  // `measure` gives its finding, with or without what takes long to learn. Returns that if it is the whole.
  const Finding* hold(Suspect& suspect, OpenOperation& operation,
                      const std::function<Finding(bool is_whole)>& measure);
  static void settle(Suspect& suspect) { suspect.is_settled = true; }

  // For an output that has bad values. `made` is null unless some are new. Null if no suspect has a part in
  // it.
  std::shared_ptr<Carrier> spread(OpenOperation& operation, std::size_t output, bool has_nan,
                                  const std::vector<Use>& uses, const std::shared_ptr<Suspect>& made);

  // For one that an operation inside this one has given.
  void keep(const std::shared_ptr<Carrier>& carrier) { kept_.push_back(carrier); }

  // For an output that has none.
  void absorb(OpenOperation& operation, std::size_t output, const std::vector<Use>& uses, Job& job);

  // For an input of such an output that has none either. It may be a slice that leaves them out.
  void absorb_slice(OpenOperation& operation, const OpenedTensor& input, Job& job);

  // For a tensor whose bad values are a suspect's, though no operation has made them.
  static std::shared_ptr<Carrier> source_of(const std::shared_ptr<Suspect>& suspect, const TensorView& view);

  // Before and after all of its outputs. An error may have come between.
  void begin_operation() { fresh_.clear(), kept_.clear(); }
  void end_operation(OpenOperation& operation, Job& job);

  void hand_over(OpenOperation& reader, Receiver receiver, const std::vector<Use>& uses);
  void end_run();

  // The suspects that have become findings since the last call.
  std::vector<Finding> take_findings() { return std::exchange(findings_, {}); }

  bool is_open_in(Range range) const;
  bool has_open() const { return !open_.empty(); }
  bool has_had_any() const { return begun_ != 0; }

  // They cover the open carriers.
  std::vector<Range> open_ranges(std::size_t most) const;

  // The first that is not cleared, or null.
  const Suspect* oldest_open() const;
  std::vector<Dismissed> discarded() const;

 private:
  struct Place {
    Dismissed counted;
    bool is_guilty = false;
    std::optional<std::int64_t> excused_step;
    std::int64_t excuses = 0;  // In that step, which does not end while GradScaler skips it.
  };

  std::shared_ptr<Carrier> open(Carrier carrier);
  void close(Carrier& carrier);
  void compare(const std::shared_ptr<Carrier>& carrier);
  void discard(Carrier& carrier, OpenOperation& operation, const std::string& by = "");
  Trail extended(const Carrier& carrier, OpenOperation& operation) const;
  bool is_of_this_operation(const std::shared_ptr<Carrier>& carrier) const;
  void drop_closed();
  void follow_integers(OpenOperation& operation, Job& job);
  void note_overwritten(OpenOperation& operation, Job& job);
  void judge_carrier(const Carrier& carrier, OpenOperation& operation, std::size_t output);
  void excuse(const Carrier& carrier);
  void report(const Carrier& carrier, Trail::End end, std::string reader = "");
  Place& place_of(const Suspect& suspect);

  std::int64_t begun_ = 0;
  std::map<std::string, Place> places_;
  std::vector<std::shared_ptr<Carrier>> open_;
  std::vector<std::pair<std::shared_ptr<Carrier>, std::size_t>> fresh_;  // Of this operation, by its outputs.
  std::vector<std::shared_ptr<Carrier>> kept_;
  std::deque<std::pair<std::weak_ptr<Suspect>, std::int64_t>> held_;  // With the size of each finding.
  std::int64_t held_bytes_ = 0;
  std::vector<Finding> findings_;
};

}  // namespace tensorloupe::hunt
