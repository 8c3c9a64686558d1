#include "core/hunt/judge/bad_values.h"

#include <algorithm>
#include <set>

#include "core/hunt/judge/masks.h"
#include "core/hunt/judge/new_elements.h"
#include "core/operations/meaning.h"
#include "core/scan/engine/edge_items.h"
#include "core/scan/statistics/passes.h"

namespace tensorloupe::hunt {
namespace {

using Clue = Origin::Clue;
using Kind = Origin::Kind;

std::optional<std::int64_t> earliest(std::initializer_list<std::optional<std::int64_t>> places) {
  std::optional<std::int64_t> first;
  for (const auto& place : places) {
    if (place && (!first || place < first)) first = place;
  }
  return first;
}

bool has_one_number(const Tally& tally) {
  return !tally.min || !tally.max || tally.min->value == tally.max->value;
}

// A mask has no positive numbers, or only one value. A weight or a batch has both.
bool is_mask_or_constant(const TensorView& view, const Tally& tally) {
  if (tally.nan != 0) return false;
  if (view.rank() == 0) return true;
  return tally.posinf == 0 && (has_one_number(tally) || (tally.max && to_double(tally.max->value) <= 0));
}

// Besides -inf or a number as low, it has one value at most, which is not large.
bool is_low_mask(const TensorView& view, Job& job) {
  const Tally tally = tally_of(view, job);
  return is_mask_or_constant(view, tally) && !first_unmasked(view, 2, kHighestMask, job);
}

bool is_real(const OpenedTensor& opened) {
  return opened.tensor && opened.tensor->view.dtype().kind == NumberKind::Real;
}

}  // namespace

// One output that has bad values, with those of its inputs that have.
class BadValues::Output {
 public:
  Output(const BadValues& owner, OpenOperation& operation, std::size_t position, const ResolvedTensor& tensor,
         const Health& health, Job& job)
      : owner_(owner),
        operation_(operation),
        position_(position),
        view_(tensor.view),
        health_(health),
        job_(job),
        role_(role_of(operation.meaning())),
        inputs_(operation.inputs_of(position)) {
    for (const std::size_t input : inputs_) {
      if (auto source = owner.as_source(operation, input, job)) sources_.push_back(std::move(*source));
    }
  }

  std::optional<Verdict> verdict() {
    // Moving is no use: a buffer from torch.empty may hold anything in the parts that are not yet written.
    if (const Source* const source = only_carries(operation_.meaning()) ? nullptr : culprit())
      return blame(*source);
    const std::optional<std::int64_t> element = first_new();
    if (!element) return std::nullopt;
    return Verdict{Verdict::Computed{evidence_at(*element), unread_inputs()}, position_, element};
  }

  // If there is no verdict.
  Origin inherited_origin() const {
    if (!sources_.empty())
      return std::ranges::max(sources_, {}, [](const Source& source) { return source.origin.kind; }).origin;
    if ((role_ == Role::Moves && !unread_inputs().empty()) || copies_from_afar()) return {Kind::Unreported};
    if (health_.tally.nan == 0) return {Kind::Constant};
    return {Kind::Constant, Clue::NanConstant, operation_.id()};
  }

  const std::vector<Source>& sources() const { return sources_; }

 private:
  const OpenedTensor& input(std::size_t position) const { return operation_.inputs()[position]; }

  const Source* culprit() const {
    std::int64_t constant_nans = 0;
    const Source* constant = nullptr;
    for (const Source& source : sources_) {
      if (source.origin.kind == Kind::Unreported) return &source;
      if (source.origin.kind == Kind::Constant && source.health && source.health->tally.nan != 0) {
        constant_nans += source.health->tally.nan;
        constant = &source;
      }
    }
    if (constant == nullptr || health_.tally.nan == 0 || has_reported_source()) return nullptr;
    // A constant NaN marks what must not be used. So it is a finding once it spreads, or spoils a sum.
    return health_.tally.nan > constant_nans || is_combined(*constant) ? constant : nullptr;
  }

  // An operation that we do not know, and that keeps the count of elements, may be element-wise.
  bool is_combined(const Source& source) const {
    const std::string& meaning = operation_.meaning();
    return role_ == Role::Mixes && !selects(meaning) &&
           (is_factor(meaning, source.position) ||
            (source.health && source.health->tally.count > health_.tally.count));
  }

  bool has_reported_source() const {
    return std::ranges::any_of(sources_,
                               [](const Source& source) { return source.origin.kind == Kind::Reported; });
  }

  // From a tensor that no check can read, as on a device. What made that has counted as unchecked.
  bool copies_from_afar() const {
    return role_ == Role::Copies && std::ranges::any_of(unread_inputs(), [&](std::size_t position) {
             return !input(position).source.overwritten;
           });
  }

  bool converts() const {
    return std::ranges::any_of(inputs_, [&](std::size_t position) {
      const std::optional<ResolvedTensor>& tensor = input(position).tensor;
      return tensor && input(position).has_floats() && &tensor->view.dtype() != &view_.dtype();
    });
  }

  // Absent unless every input can be read at each place of the output.
  std::optional<std::vector<TensorView>> aligned_inputs() const {
    if ((role_ != Role::ElementWise && role_ != Role::Copies) || view_.dtype().kind != NumberKind::Real)
      return std::nullopt;
    std::vector<TensorView> views;
    for (const std::size_t position : inputs_) {
      const std::optional<ResolvedTensor>& tensor = input(position).tensor;
      const auto view = tensor ? broadcast_to(tensor->view, view_.shape()) : std::nullopt;
      if (!view || view->dtype().kind == NumberKind::Complex) return std::nullopt;
      views.push_back(*view);
    }
    return views;
  }

  // The usual case, which needs no look at each element.
  bool has_counts_of_a_source() const {
    return std::ranges::any_of(sources_, [&](const Source& source) {
      if (!source.health) return false;
      const std::int64_t copies = health_.tally.count / source.health->tally.count;
      return health_.bad == source.health->bad * copies &&
             health_.tally.nan == source.health->tally.nan * copies;
    });
  }

  // Nor does this: their finite values are too small to overflow, and the sum has only -inf.
  bool is_sum_of_masks() const {
    const auto is_small = [&](const Source& source) {
      const auto range =
          source.health && source.health->measures ? source.health->measures->range : std::nullopt;
      return range && std::max(-range->first, range->second) < largest_value(view_.dtype()) / 2;
    };
    return operation_.meaning() == "add" && operation_.operation().constants == std::vector{1.0} &&
           health_.tally.neginf == health_.bad && inputs_.size() == 2 &&
           std::ranges::count_if(sources_, is_small) == 2;
  }

  std::optional<std::int64_t> first_new() {
    if (owner_.test_) {
      // A mask has a great magnitude too. The scores that are added to it may raise it a little.
      const auto is_mask = [](const Source& source) { return source.origin.kind == Kind::Constant; };
      if (owner_.tests_size() && view_.dtype().kind == NumberKind::Real &&
          std::ranges::all_of(sources_, is_mask) &&
          (!sources_.empty() || role_ == Role::Fills || role_ == Role::Moves) && unread_inputs().empty()) {
        const ElementTest& test = owner_.test_->test;
        const double least = to_double(test.number);
        return first_unmasked(
            view_, test.kind == ElementTest::Kind::Greater ? std::nextafter(least, HUGE_VAL) : least,
            0.9 * kHighestMask, job_);
      }
      const bool may_be_garbage = role_ == Role::Moves && !unread_inputs().empty();
      return sources_.empty() && !may_be_garbage ? std::optional(health_.first) : std::nullopt;
    }
    const bool knows_all_it_writes = operation_.operation().constants && unread_inputs().empty();
    if ((role_ == Role::Fills || (role_ == Role::Moves && !converts())) && !knows_all_it_writes)
      return std::nullopt;
    if (copies_from_afar()) return std::nullopt;
    if (const auto views = aligned_inputs()) {
      if (has_counts_of_a_source() || is_sum_of_masks()) return std::nullopt;
      std::vector<ElementSource> operands;
      for (std::size_t i = 0; i < inputs_.size(); ++i) {
        const auto source = std::ranges::find(sources_, inputs_[i], &Source::position);
        if (is_real(input(inputs_[i])))
          operands.push_back(
              {(*views)[i], source != sources_.end() && source->origin.kind == Kind::Reported});
      }
      return first_new_element(view_, operands, job_);
    }
    return first_of_a_new_kind();
  }

  std::optional<std::int64_t> first_of_a_new_kind() const {
    const std::optional<std::vector<double>>& constants = operation_.operation().constants;
    // What moves tensors of two dtypes may also bring a constant. A conversion only makes infinities.
    bool had_nan = role_ == Role::Moves && !constants;
    bool had_posinf = false;
    bool had_neginf = false;
    for (const double constant : constants.value_or(std::vector<double>{})) {
      had_nan = had_nan || std::isnan(constant);
      had_posinf = had_posinf || constant == HUGE_VAL;
      had_neginf = had_neginf || constant <= kHighestMask;
    }
    for (const Source& source : sources_) {
      if (source.origin.kind == Kind::Reported) return std::nullopt;
      const std::optional<Health>& health = source.health;
      const Range range = input(source.position).stored_range().value_or(Range{});
      had_nan = had_nan || (health ? health->tally.nan != 0 : owner_.provenance_.has_nan_in(range));
      had_posinf = had_posinf || !health || health->tally.posinf != 0;
      had_neginf = had_neginf || !health || health->tally.neginf != 0;
    }
    const Tally& made = health_.tally;
    return earliest({had_nan ? std::nullopt : made.first_nan, had_posinf ? std::nullopt : made.first_posinf,
                     had_neginf ? std::nullopt : made.first_neginf});
  }

  std::vector<std::size_t> unread_inputs() const {
    std::vector<std::size_t> unread = inputs_;
    std::erase_if(unread, [&](std::size_t position) { return !input(position).error; });
    return unread;
  }

  Verdict blame(const Source& source) const {
    Verdict::BadInput cause{source.origin};
    if (source.health) cause.has_nan = source.health->tally.nan != 0;
    return {cause, position_, health_.first, source.position};
  }

  std::optional<Evidence> evidence_at(std::int64_t element) const {
    const Scalar value = read_element(view_, element);
    if (owner_.test_ && (std::isfinite(to_double(value)) || role_ == Role::Fills || role_ == Role::Moves))
      return std::nullopt;
    Evidence evidence{operation_.meaning(), &view_.dtype(), is_nan(value) ? NAN : to_double(value)};
    for (const TensorView& view : aligned_inputs().value_or(std::vector<TensorView>{}))
      evidence.operands.push_back(to_double(read_element(view, element)));
    for (const std::size_t position : inputs_) {
      const std::optional<ResolvedTensor>& tensor = input(position).tensor;
      if (!tensor || !input(position).has_floats()) continue;
      const Tally tally = tally_of(tensor->view, job_);
      const bool is_harmless_mask =
          takes_mask(operation_.meaning()) && !is_factor(operation_.meaning(), position) &&
          is_real(input(position)) && tally.count != 0 && is_mask_or_constant(tensor->view, tally) &&
          has_one_number(tally) && tally.neginf != 0 && !has_masked_row(tensor->view, job_);
      if (!is_harmless_mask) evidence.inputs.push_back({input(position).source.label, tally});
    }
    return evidence;
  }

  const BadValues& owner_;
  OpenOperation& operation_;
  std::size_t position_;
  const TensorView& view_;
  const Health& health_;
  Job& job_;
  Role role_;
  std::vector<std::size_t> inputs_;
  std::vector<Source> sources_;
};

bool BadValues::tests_size() const {
  return test_ && test_->test.of_magnitude &&
         (test_->test.kind == ElementTest::Kind::Greater || test_->test.kind == ElementTest::Kind::AtLeast);
}

BadValues::Health BadValues::measure(const OpenedTensor& opened, Job& job) const {
  if (!opened.tensor || !opened.has_floats()) return {};
  const TensorView& view = opened.tensor->view;
  if (test_) {
    const std::int64_t count = count_matches(view, test_->test, job);
    return count == 0 ? Health{} : Health{{}, count, first_matches(view, test_->test, 1, job).at(0).index};
  }
  if (const auto range = range_if_finite(view, job)) return {.measures = {{0, 0, range}}};
  const Tally tally = tally_of(view, job);
  if (tally.count == 0) return {};
  Step::Measures measures{tally.nan, tally.posinf + tally.neginf};
  if (tally.min && tally.max) measures.range = {to_double(tally.min->value), to_double(tally.max->value)};
  return {tally, measures.nan + measures.inf,
          earliest({tally.first_nan, tally.first_posinf, tally.first_neginf}).value_or(0), measures};
}

std::optional<BadValues::Source> BadValues::as_source(OpenOperation& operation, std::size_t position,
                                                      Job& job) const {
  const OpenedTensor& input = operation.inputs()[position];
  const std::optional<Range>& overwritten = input.source.overwritten;
  std::optional<Origin> origin = overwritten ? provenance_.find_overlap(*overwritten) : std::nullopt;
  if (!input.tensor) return origin ? std::optional(Source{position, std::nullopt, *origin}) : std::nullopt;
  const Health health = measure(input, job);
  if (health.bad == 0) return std::nullopt;
  const TensorView& view = input.tensor->view;
  if (!overwritten) origin = origin_of(*input.tensor, health, operation.site().scope);
  if (!origin) {
    const bool is_mask = !test_ ? is_mask_or_constant(view, health.tally)
                                : tests_size() && is_real(input) && is_low_mask(view, job);
    origin = is_mask ? Origin{Kind::Constant, Clue::LooksLikeMask} : unexplained(input);
  }
  if (const Suspect* const suspect = origin->carrier ? origin->carrier->suspect.get() : nullptr) {
    if (suspect->is_settled) {
      origin->carrier.reset();
    } else if (!suspect->finding && suspect->place != nullptr) {
      origin = {Kind::Unreported, Clue::Discarded, suspect->place->id()};
    }
  }
  if (origin->kind != Kind::Constant || origin->is_explained()) return Source{position, health, *origin};
  const bool is_guess = origin->clue == Clue::LooksLikeMask;
  // A model may keep the mask that it has made among its parameters.
  if ((is_guess || !has_one_number(health.tally)) && is_parameter(input, operation.site().scope)) {
    origin = {Kind::Unreported, Clue::Parameter};
  } else if (is_guess && is_factor(operation.meaning(), position)) {
    origin = {Kind::Unreported};
  }
  return Source{position, health, *origin};
}

std::optional<Origin> BadValues::origin_of(const ResolvedTensor& tensor, const Health& health,
                                           const Scope& scope) const {
  return provenance_.find(tensor.view, health.first, health.tally.nan != 0,
                          tensor.device == "cpu" ? scope.memory.get() : nullptr);
}

Origin BadValues::unexplained(const OpenedTensor& opened) const {
  const std::optional<Range> range = opened.stored_range();
  return (range ? received_.find_overlap(*range) : std::nullopt).value_or(Origin{Kind::Unreported});
}

void BadValues::receive(OpenOperation& collective, Job& job) {
  for (const OpenedTensor& output : collective.outputs()) {
    if (const std::optional<Range> range = output.stored_range())
      received_.expect(*range, {Kind::Unreported, Clue::Collective, {collective.operation().op}});
  }
  for (const OpenedTensor& input : collective.inputs()) {
    if (input.tensor && measure(input, job).bad != 0) received_.clear(input.tensor->view);
  }
}

void BadValues::record(const OpenedTensor& opened, const Health& health, const Origin& origin) {
  if (!opened.tensor || opened.source.overwritten) return;
  const TensorView& view = opened.tensor->view;
  // A collective may fill its outputs by copying from a buffer of its own.
  const bool is_unexplained = origin.kind == Kind::Unreported && !origin.is_explained();
  if (health.bad != 0)
    provenance_.record(view, health.first, health.tally.nan != 0,
                       is_unexplained ? unexplained(opened) : origin);
  if (health.bad == 0) provenance_.clear(view);
  received_.clear(view);
}

std::vector<Suspects::Use> BadValues::uses_in(const std::vector<Source>& sources) {
  std::vector<Suspects::Use> uses;
  for (const Source& source : sources) {
    if (!source.origin.carrier) continue;
    const std::optional<Health>& health = source.health;
    uses.push_back({source.origin.carrier, health && health->tally.nan != 0, source.position});
  }
  return uses;
}

void BadValues::absorb(OpenOperation& operation, std::size_t output, Job& job) {
  if (suspects_ == nullptr || !suspects_->has_open()) return;
  std::vector<Source> sources;
  for (const std::size_t position : operation.inputs_of(output)) {
    if (!suspects_->is_open_in(operation.inputs()[position].stored_range().value_or(Range{}))) continue;
    if (auto source = as_source(operation, position, job)) {
      sources.push_back(std::move(*source));
    } else if (operation.outputs()[output].has_floats()) {
      suspects_->absorb_slice(operation, operation.inputs()[position], job);
    }
  }
  suspects_->absorb(operation, output, uses_in(sources), job);
}

// An infinity is harmless to a choice that cannot fall on it.
void BadValues::hand_over(OpenOperation& reader, Receiver receiver, Job& job) {
  if (suspects_ == nullptr || !suspects_->has_had_any()) return;
  std::vector<Source> sources;
  for (std::size_t position = 0; position < reader.inputs().size(); ++position) {
    const std::optional<ResolvedTensor>& tensor = reader.inputs()[position].tensor;
    if (!tensor || reader.inputs()[position].is_on_gpu) continue;
    const std::optional<Source> source = as_source(reader, position, job);
    if (!source) continue;
    if (source->origin.clue == Clue::Discarded && receiver != Receiver::Comparison)
      throw Error(ErrorKind::Limit, "it is given a bad value that was cleared too long ago to be reported",
                  "--immediate reports it");
    const Tally tally = tally_of(tensor->view, job);
    if ((receiver == Receiver::Greatest && (tally.nan + tally.posinf != 0 || tally.finite() == 0)) ||
        (receiver == Receiver::Least && (tally.nan + tally.neginf != 0 || tally.finite() == 0)))
      receiver = Receiver::Program;
    sources.push_back(*source);
  }
  suspects_->hand_over(reader, receiver, uses_in(sources));
}

BadValues::Outcome BadValues::judge(OpenOperation& operation, const std::function<Interest()>& interest_in,
                                    Job& job) {
  const std::vector<OpenedTensor>& outputs = operation.outputs();
  const std::vector<Health> healths =
      mapped(outputs, [&](const OpenedTensor& output) { return measure(output, job); });
  // Of an operation on lists, only those of one member count together.
  std::set<std::optional<std::int64_t>> bad_members;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (healths[i].bad != 0) bad_members.insert(outputs[i].source.member);
  }
  std::vector<Origin> origins(outputs.size(), {Kind::Reported});
  std::vector<Source> reported;
  Outcome outcome;
  Interest interest = Interest::Wanted;
  if (suspects_ != nullptr) suspects_->begin_operation();
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Health& health = healths[i];
    const std::optional<ResolvedTensor>& tensor = outputs[i].tensor;
    outcome.measures.push_back(health.measures);
    const std::optional<std::int64_t>& member = outputs[i].source.member;
    if (member ? !bad_members.contains(member) : bad_members.empty()) absorb(operation, i, job);
    if (health.bad == 0 || !tensor) continue;
    if (operation.operation().has_inner_operations) {
      const std::optional<Origin> inner = origin_of(*tensor, health, operation.site().scope);
      if (inner && inner->kind != Kind::Unreported) {
        origins[i] = *inner;
        if (suspects_ != nullptr && inner->carrier) suspects_->keep(inner->carrier);
        continue;
      }
    }
    Output output(*this, operation, i, *tensor, health, job);
    std::optional<Verdict> verdict = output.verdict();
    if (verdict && !outcome.verdict) interest = interest_in();
    const bool is_left_out = interest == Interest::LeftOut;
    if (!verdict || (is_left_out && verdict->input)) {
      origins[i] = output.inherited_origin();
    } else if (is_left_out) {
      origins[i] = {Kind::Unreported, Clue::LeftOut, operation.id()};
    } else {
      std::ranges::copy_if(output.sources(), std::back_inserter(reported), [&](const Source& source) {
        return source.position == verdict->input || source.origin.kind == Kind::Unreported;
      });
      if (suspects_ != nullptr && interest == Interest::Wanted && !outcome.suspect)
        outcome.suspect = suspects_->begin();
    }
    if (suspects_ != nullptr) {
      origins[i].carrier = suspects_->spread(operation, i, health.tally.nan != 0, uses_in(output.sources()),
                                             verdict ? outcome.suspect : nullptr);
      // No gradient is a mask, and GradScaler skips the step for any that is bad.
      if (origins[i].carrier || operation.meaning() == kUnscale) origins[i].kind = Kind::Reported;
    }
    if (!outcome.verdict) outcome.verdict = std::move(verdict);
  }
  for (const Source& source : reported) {
    const OpenedTensor& input = operation.inputs()[source.position];
    if (source.health && input.tensor)
      record(
          input, *source.health,
          {.kind = Kind::Reported,
           .carrier = outcome.suspect ? Suspects::source_of(outcome.suspect, input.tensor->view) : nullptr});
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) record(outputs[i], healths[i], origins[i]);
  const auto is_unreported = [](const Origin& origin) {
    return origin.kind == Kind::Unreported || origin.is_explained();
  };
  if (std::ranges::any_of(origins, is_unreported)) ++unreported_count_;
  if (interest == Interest::LeftOut) outcome.verdict.reset();
  return outcome;
}

bool BadValues::follow_mask(const Operation& operation, const std::vector<Extremes>& inputs,
                            const Extremes& output) {
  const auto is_explained = [&](const Extremes& input) {
    return input.greatest < HUGE_VAL && (std::isfinite(input.least) || provenance_.is_mask(input.range));
  };
  if (!std::ranges::all_of(inputs, is_explained) || !gives_only_masks(operation, inputs, output))
    return false;
  provenance_.record_mask(output.range);
  received_.cut_out(output.range, true);
  return true;
}

void BadValues::forget(Range written, bool is_all_written) {
  provenance_.cut_out(written, is_all_written);
  received_.cut_out(written, is_all_written);
}

std::vector<Range> BadValues::remembered(std::size_t most) const {
  std::vector<Range> ranges = provenance_.ranges(most / 2);
  std::ranges::copy(received_.ranges(most / 2), std::back_inserter(ranges));
  return ranges;
}

}  // namespace tensorloupe::hunt
