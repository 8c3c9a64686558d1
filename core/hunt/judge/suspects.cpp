#include "core/hunt/judge/suspects.h"

#include <algorithm>
#include <cmath>

#include "core/operations/meaning.h"
#include "core/scan/statistics/matches.h"

namespace tensorloupe::hunt {
namespace {

using End = Trail::End;

bool is_integers(const TensorView& view) { return view.dtype().is_integer(); }

// The CPU turns what is not finite into the lowest int32 or int64, and sums stay far from any index.
std::int64_t count_garbage(const TensorView& view, std::int64_t integer_bytes, Job& job) {
  if (integer_bytes < 4 || view.dtype().is_string()) return 0;
  return count_matches(
      view, {ElementTest::Kind::AtLeast, true, std::ldexp(1.0, (8 * static_cast<int>(integer_bytes)) - 2)},
      job);
}

Range range_of(const Carrier& carrier) {
  return carrier.is_gone ? Range{} : carrier.view.stored_range().value_or(Range{});
}

bool came_through_collective(const Finding& finding) {
  const auto* const input = std::get_if<Verdict::BadInput>(&finding.verdict.cause);
  return input != nullptr && input->origin.clue == Origin::Clue::Collective;
}

// For how many steps in a row GradScaler may skip it. A smaller scale cures a number that has grown too large
// in a backward pass. Anything else there may come from one odd batch.
std::int64_t most_skipped_steps(const Finding& finding) {
  constexpr std::int64_t kForOverflow = 64;
  constexpr std::int64_t kForOthers = 2;
  if (came_through_collective(finding)) return kForOverflow;
  const auto* const computed = std::get_if<Verdict::Computed>(&finding.verdict.cause);
  if (computed == nullptr || (!finding.location.is_backward && finding.name.empty())) return 0;
  const std::optional<Evidence>& evidence = computed->evidence;
  const bool may_be_overflow =
      !evidence || evidence->operands.empty() ||
      (std::isinf(evidence->result) && std::ranges::count(evidence->operands, 0.0) == 0);
  return may_be_overflow ? kForOverflow : kForOthers;
}

// Not the infinity of a pole or of exp, whose reciprocal is truly next to 0.
bool is_overflow_of_sum_or_product(const Finding& finding) {
  const auto* const computed = std::get_if<Verdict::Computed>(&finding.verdict.cause);
  if (computed == nullptr || !computed->evidence) return false;
  const Evidence& evidence = *computed->evidence;
  const auto is_finite = [](const Evidence::Input& input) {
    return input.tally.finite() == input.tally.count;
  };
  return std::isinf(evidence.result) && std::ranges::count(evidence.operands, 0.0) == 0 &&
         std::ranges::all_of(evidence.inputs, is_finite) &&
         (role_of(evidence.meaning) != Role::ElementWise ||
          is_among(" add sub mul pow square addcmul ", evidence.meaning));
}

// Attention kernels give zeros for a row without a finite score, and a norm whose sum has overflowed scales
// all to zero. A matrix product uses every element, so its kernel has clamped or quantized the bad one.
bool swallows(const std::string& meaning, const Suspects::Use& use) {
  constexpr std::size_t kQueryKeyValue = 3;
  if (meaning == "mulmat") return true;
  if (takes_mask(meaning)) return use.has_nan || (is_attention(meaning) && use.position < kQueryKeyValue);
  const std::optional<Finding>& finding = use.carrier->suspect->finding;
  return is_among(" div reciprocal rsqrt ", meaning) && finding && is_overflow_of_sum_or_product(*finding);
}

// So many operations may lie between a test for bad values and what it selects from.
constexpr int kNear = 4;

bool is_near_a_discard(const Carrier& carrier) {
  const std::set<std::int64_t>& depths = carrier.suspect->discarded_at;
  return depths.lower_bound(carrier.depth - kNear) != depths.upper_bound(carrier.depth + kNear);
}

std::int64_t weight_of(const Finding& finding) {
  std::int64_t bytes = 32 << 10;
  for (const Finding::Measured& input : finding.inputs) {
    if (input.opened.source.overwritten && input.opened.tensor)
      bytes += input.opened.tensor->view.byte_count();
  }
  return bytes;
}

}  // namespace

const Finding* Suspects::hold(Suspect& suspect, OpenOperation& operation,
                              const std::function<Finding(bool is_whole)>& measure) {
  constexpr std::int64_t kMostHeldBytes = 32 << 20;
  Dismissed own = dismissed_at(operation);
  const bool is_full = places_.size() >= kMostDismissedPlaces && !places_.contains(own.key());
  if (is_full) own = {kOtherPlaces};
  const auto [found, is_new] = places_.try_emplace(own.key(), Place{own});
  Place& place = found->second;
  ++place.counted.count;
  suspect.place = &place.counted;
  suspect.made_in = operation.site().progress();
  suspect.is_familiar = !is_new && !place.is_guilty && !is_full;
  const Finding& finding = suspect.finding.emplace(measure(!suspect.is_familiar));

  const auto own_carrier =
      std::ranges::find_if(fresh_, [&](const auto& entry) { return entry.first->suspect.get() == &suspect; });
  if (own_carrier != fresh_.end()) {
    held_bytes_ += held_.emplace_back(own_carrier->first->suspect, weight_of(finding)).second;
  } else if (!fresh_.empty() &&
             std::ranges::count(fresh_.front().first->suspect->merged, suspect.place) == 0) {
    fresh_.front().first->suspect->merged.push_back(suspect.place);
  }
  for (; held_bytes_ > kMostHeldBytes && held_.size() > 1; held_.pop_front()) {
    const auto& [oldest, bytes] = held_.front();
    if (const auto old = oldest.lock(); old && old->open_carriers == 0) old->finding.reset();
    held_bytes_ -= bytes;
  }
  return suspect.is_familiar ? nullptr : &finding;
}

Suspects::Place& Suspects::place_of(const Suspect& suspect) { return places_.at(suspect.place->key()); }

std::shared_ptr<Carrier> Suspects::source_of(const std::shared_ptr<Suspect>& suspect,
                                             const TensorView& view) {
  return std::make_shared<Carrier>(Carrier{suspect, view, 0, false});
}

std::shared_ptr<Carrier> Suspects::open(Carrier carrier) {
  Suspect& suspect = *carrier.suspect;
  ++suspect.carriers;
  if (suspect.is_excused) carrier.is_open = false;
  auto made = std::make_shared<Carrier>(std::move(carrier));
  if (!made->is_open) return made;
  ++suspect.open_carriers;
  return open_.emplace_back(made);
}

void Suspects::close(Carrier& carrier) {
  if (!std::exchange(carrier.is_open, false)) return;
  --carrier.suspect->open_carriers;
}

// What is then discarded may be a tensor that this one was computed from, as in where(x.abs() < 9, x, 0).
void Suspects::compare(const std::shared_ptr<Carrier>& carrier) {
  if (is_near_a_discard(*carrier)) return close(*carrier);
  std::shared_ptr<Carrier> next = carrier;
  for (int i = 0; next && i <= kNear; ++i, next = next->parent.lock()) {
    next->is_compared = true;
    if (next->is_open) continue;
    next->is_open = true;
    ++next->suspect->open_carriers;
    if (std::ranges::count(open_, next) == 0) open_.push_back(next);
  }
}

void Suspects::discard(Carrier& carrier, OpenOperation& operation, const std::string& by) {
  Suspect& suspect = *carrier.suspect;
  suspect.discarded_at.insert(carrier.depth);
  for (const std::shared_ptr<Carrier>& other : open_) {
    if (other->is_compared && other->suspect == carrier.suspect && is_near_a_discard(*other)) close(*other);
  }
  if (suspect.discarded_by || suspect.place == nullptr) return;
  suspect.discarded_by = suspect.is_familiar ? OperationId{operation.operation().op} : operation.id();
  if (!by.empty()) suspect.discarded_by->op = by;
  if (suspect.place->by.empty()) suspect.place->by = suspect.discarded_by->op;
  for (Dismissed* const other : suspect.merged) {
    if (other->by.empty()) other->by = suspect.discarded_by->op;
  }
}

// Its first links say where the value went, and its last how it got to its end.
Trail Suspects::extended(const Carrier& carrier, OpenOperation& operation) const {
  constexpr std::size_t kFirstLinks = 3;
  constexpr std::size_t kLastLinks = 2;
  const Suspect& suspect = *carrier.suspect;
  Trail trail = carrier.trail;
  if (!carrier.is_open && suspect.discarded_by && suspect.finding && !trail.discarded_by &&
      !suspect.finding->location.is_backward && operation.location().is_backward)
    trail.discarded_by = suspect.discarded_by;
  if (trail.links.size() == kFirstLinks + kLastLinks) {
    trail.links.erase(trail.links.begin() + kFirstLinks);
    trail.left_out_at = kFirstLinks;
    ++trail.left_out;
  }
  trail.links.push_back({operation.operation().op, operation.operation().name});
  if (!suspect.is_familiar && !suspect.is_excused) trail.links.back().module = operation.location().module;
  return trail;
}

// Where several meet, the first goes on that has the output's kind of value.
std::shared_ptr<Carrier> Suspects::spread(OpenOperation& operation, std::size_t output, bool has_nan,
                                          const std::vector<Use>& uses,
                                          const std::shared_ptr<Suspect>& made) {
  const std::optional<ResolvedTensor>& tensor = operation.outputs()[output].tensor;
  if (!tensor || (uses.empty() && !made)) return nullptr;
  const auto order = [&](const Use& use) {
    return std::tuple(use.carrier->suspect->is_excused, use.has_nan != has_nan, use.carrier->suspect->number);
  };
  const auto heir = std::ranges::min_element(uses, {}, order);
  const bool is_own =
      made && (heir == uses.end() || heir->carrier->suspect->is_excused || heir->has_nan != has_nan);
  Carrier carrier{is_own ? made : heir->carrier->suspect, tensor->view, operation.site().thread, true,
                  is_own ? Trail{} : extended(*heir->carrier, operation)};
  if (!is_own) {
    carrier.parent = heir->carrier;
    carrier.depth = heir->carrier->depth + 1;
  }
  std::vector<Dismissed*>& merged = carrier.suspect->merged;
  for (const Use& use : uses) {
    Suspect& other = *use.carrier->suspect;
    if (&other != carrier.suspect.get() && !other.is_excused && !other.discarded_by && use.carrier->is_open &&
        other.place != nullptr && std::ranges::count(merged, other.place) == 0)
      merged.push_back(other.place);
    close(*use.carrier);
  }
  return fresh_.emplace_back(open(std::move(carrier)), output).first;
}

// An index or a truth value is no evidence that all is well.
void Suspects::absorb(OpenOperation& operation, std::size_t output, const std::vector<Use>& uses, Job& job) {
  const std::optional<ResolvedTensor>& tensor = operation.outputs()[output].tensor;
  if (!tensor || uses.empty()) return;
  if (operation.outputs()[output].has_floats()) {
    for (const Use& use : uses) {
      if (swallows(operation.meaning(), use)) report(*use.carrier, End::Swallowed, operation.operation().op);
      discard(*use.carrier, operation);
      close(*use.carrier);
    }
  } else if (role_of(operation.meaning()) == Role::Copies) {
    const std::int64_t garbage = count_garbage(tensor->view, tensor->view.dtype().byte_size, job);
    const std::shared_ptr<Carrier> carrier = spread(operation, output, uses.front().has_nan, uses, nullptr);
    if (garbage == 0) report(*carrier, End::Integer);
  }
}

// The storage tells it from a smaller tensor that has taken the memory of one that is gone.
void Suspects::absorb_slice(OpenOperation& operation, const OpenedTensor& input, Job& job) {
  if (!input.source.storage) return;
  attempt([&] {
    const Range storage = input.source.storage(operation.site().scope);
    for (const std::shared_ptr<Carrier>& carrier : open_) {
      const Range range = range_of(*carrier);
      if (!carrier->is_open || !range.overlaps(input.stored_range().value_or(Range{})) ||
          !storage.contains(range) || is_of_this_operation(carrier) || is_integers(carrier->view) ||
          count_matches(carrier->view, {}, job) == 0)
        continue;
      discard(*carrier, operation, "a slice");
      close(*carrier);
    }
  });
}

bool Suspects::is_of_this_operation(const std::shared_ptr<Carrier>& carrier) const {
  return std::ranges::count(kept_, carrier) != 0 ||
         std::ranges::any_of(fresh_, [&](const auto& entry) { return entry.first == carrier; });
}

void Suspects::drop_closed() {
  std::erase_if(open_, [](const auto& carrier) { return !carrier->is_open || carrier->suspect->is_settled; });
}

// Only leaving such an integer out clears it, since arithmetic may wrap it round to any other.
void Suspects::follow_integers(OpenOperation& operation, Job& job) {
  for (const std::shared_ptr<Carrier>& carrier : std::vector(open_)) {
    const auto is_input = [&](const OpenedTensor& input) {
      return input.stored_range().value_or(Range{}).overlaps(range_of(*carrier)) &&
             (!input.tensor || count_garbage(input.tensor->view, carrier->view.dtype().byte_size, job) != 0);
    };
    if (!is_integers(carrier->view) || !carrier->is_open || is_of_this_operation(carrier) ||
        std::ranges::none_of(operation.inputs(), is_input))
      continue;
    for (std::size_t i = 0; i < operation.outputs().size(); ++i) {
      const std::optional<ResolvedTensor>& tensor = operation.outputs()[i].tensor;
      if (!tensor) continue;
      const std::int64_t garbage = count_garbage(tensor->view, carrier->view.dtype().byte_size, job);
      if (garbage == 0 && (role_of(operation.meaning()) == Role::Moves || selects(operation.meaning()))) {
        discard(*carrier, operation);
      } else if (const auto next = spread(operation, i, false, {{carrier, false}}, nullptr);
                 garbage == 0 || !is_integers(tensor->view)) {
        report(*next, End::Integer);
      }
    }
    close(*carrier);
  }
}

// Writing over a part of a tensor may mend it. Anything else takes the memory of one that has gone unused.
void Suspects::note_overwritten(OpenOperation& operation, Job& job) {
  for (const OpenedTensor& output : operation.outputs()) {
    const std::optional<Range> written = output.stored_range();
    if (!written || !output.tensor) continue;
    const bool is_dense = output.tensor->view.is_dense();
    for (const std::shared_ptr<Carrier>& held : open_) {
      Carrier& carrier = *held;
      if (!carrier.is_open || !written->overlaps(range_of(carrier)) || is_of_this_operation(held)) continue;
      if (!output.source.is_in_place || (written->contains(range_of(carrier)) && is_dense)) {
        carrier.is_gone = carrier.is_compared;
        if (!carrier.is_gone) report(carrier, End::Unused);
        continue;
      }
      attempt([&] {
        if (count_matches(carrier.view, {}, job) == 0) discard(carrier, operation), close(carrier);
      });
    }
  }
}

void Suspects::excuse(const Carrier& carrier) {
  Suspect& suspect = *carrier.suspect;
  if (suspect.is_excused || !suspect.finding) return;
  Place& place = place_of(suspect);
  place.excuses =
      std::exchange(place.excused_step, suspect.made_in.step) == suspect.made_in.step ? place.excuses + 1 : 1;
  if (place.excuses > most_skipped_steps(*suspect.finding)) return report(carrier, End::AlwaysSkipped);
  suspect.is_excused = true;
  place.counted.by = "GradScaler";
  for (Dismissed* const other : suspect.merged) other->by = place.counted.by;
  for (const std::shared_ptr<Carrier>& other : open_) {
    if (other->suspect == carrier.suspect) close(*other);
  }
}

void Suspects::judge_carrier(const Carrier& carrier, OpenOperation& operation, std::size_t output) {
  constexpr std::int64_t kMostCarriers = 1 << 17;
  Suspect& suspect = *carrier.suspect;
  const std::optional<Finding>& finding = suspect.finding;
  if (suspect.is_settled || !finding) return;
  if (operation.meaning() == kUnscale) return excuse(carrier);
  if (suspect.carriers > kMostCarriers) return report(carrier, End::Spread);
  const OpenedTensor& written = operation.outputs()[output];
  if (!written.source.is_in_place) return;
  const Progress now = operation.site().progress();
  if (is_parameter(written, operation.site().scope)) {
    // An initialiser may make one there, and mend it, as trunc_normal_ does.
    suspect.is_made_in_parameter = suspect.is_made_in_parameter || suspect.carriers == 1;
    if (now.is_optimising || !suspect.is_made_in_parameter ||
        !std::holds_alternative<Verdict::Computed>(finding->verdict.cause))
      report(carrier, End::Parameter);
    return;
  }
  // What an optimiser has made in this very step may be a temporary of its own.
  if (now.is_optimising && !suspect.is_excused && !operation.location().is_backward &&
      !operation.location().module && (!suspect.made_in.is_optimising || suspect.made_in.step != now.step))
    report(carrier, End::Optimiser);
}

void Suspects::end_operation(OpenOperation& operation, Job& job) {
  if (!open_.empty()) {
    follow_integers(operation, job);
    note_overwritten(operation, job);
    constexpr std::int64_t kMostGone = 32;
    if (std::ranges::count(open_, true, &Carrier::is_gone) > kMostGone)
      report(**std::ranges::find_if(open_, &Carrier::is_gone), End::Compared);
  }
  for (const auto& [carrier, output] : std::exchange(fresh_, {})) judge_carrier(*carrier, operation, output);
  drop_closed();
}

void Suspects::hand_over(OpenOperation& reader, Receiver receiver, const std::vector<Use>& uses) {
  const std::string& op = reader.operation().op;
  for (const Use& use : uses) {
    if (use.carrier->suspect->is_excused) continue;
    if (receiver == Receiver::Comparison) {
      compare(use.carrier);
    } else if (receiver == Receiver::Greatest || receiver == Receiver::Least) {
      discard(*use.carrier, reader);
      close(*use.carrier);
    } else {
      report(*use.carrier, receiver == Receiver::Loss ? End::Loss : End::Program, op);
    }
  }
  for (const std::shared_ptr<Carrier>& carrier : open_) {
    const auto is_read = [&](const OpenedTensor& input) {
      return input.stored_range().value_or(Range{}).overlaps(range_of(*carrier));
    };
    if (receiver == Receiver::Caller && carrier->thread == reader.site().thread)
      report(*carrier, End::Caller);
    if (is_integers(carrier->view) && receiver != Receiver::Comparison &&
        std::ranges::any_of(reader.inputs(), is_read))
      report(*carrier, End::Program, op);
  }
  drop_closed();
}

void Suspects::end_run() {
  std::ranges::stable_sort(open_, {}, [](const auto& carrier) { return carrier->suspect->number; });
  for (const std::shared_ptr<Carrier>& carrier : std::exchange(open_, {}))
    report(*carrier, carrier->is_compared ? End::Compared : End::NeverCleared);
}

void Suspects::report(const Carrier& carrier, End end, std::string reader) {
  Suspect& suspect = *carrier.suspect;
  if (std::exchange(suspect.is_settled, true)) return;
  std::optional<Finding> held = std::exchange(suspect.finding, {});
  if (!held) return;
  place_of(suspect).is_guilty = true;
  // What has come through a collective may be this rank's own.
  for (std::size_t i = 0; came_through_collective(*held) && i < open_.size(); ++i) {
    if (open_[i]->is_open && open_[i]->suspect->number < suspect.number) report(*open_[i], End::Collective);
  }
  Finding& finding = findings_.emplace_back(std::move(*held));
  Trail& trail = finding.trail.emplace(carrier.trail);
  trail.end = end;
  trail.reader = std::move(reader);
  --suspect.place->count;
  for (Dismissed* const other : suspect.merged) {
    --other->count;
    if (other != suspect.place) trail.merged.push_back(other->id());
  }
}

bool Suspects::is_open_in(Range range) const {
  return std::ranges::any_of(open_, [&](const auto& carrier) { return range.overlaps(range_of(*carrier)); });
}

std::vector<Range> Suspects::open_ranges(std::size_t most) const {
  if (open_.size() > most) return {{{0}, INT64_MAX}};
  return mapped(open_, [](const auto& carrier) { return range_of(*carrier); });
}

const Suspect* Suspects::oldest_open() const {
  const auto found =
      std::ranges::min_element(open_, {}, [](const auto& carrier) { return carrier->suspect->number; });
  return found == open_.end() ? nullptr : (*found)->suspect.get();
}

std::vector<Dismissed> Suspects::discarded() const {
  std::set<const Suspect*> uncleared;
  for (const std::shared_ptr<Carrier>& carrier : open_) uncleared.insert(carrier->suspect.get());
  std::vector<Dismissed> all;
  for (const auto& [key, place] : places_) {
    Dismissed counted = place.counted;
    counted.count -= std::ranges::count(uncleared, &place.counted, &Suspect::place);
    if (counted.count > 0) all.push_back(std::move(counted));
  }
  return all;
}

}  // namespace tensorloupe::hunt
