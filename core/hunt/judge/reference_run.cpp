#include "core/hunt/judge/reference_run.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/tensor/layout.h"

namespace tensorloupe::hunt {

ReferenceRun::ReferenceRun(const Trace& trace, Closeness closeness, Listener& listener, Job& job)
    : trace_(trace), closeness_(closeness), listener_(listener), aligner_(trace, job) {
  if (summary().missing.count == 0) {
    throw Error(ErrorKind::BadFile,
                shown_path(trace.folder()) + " does not say which operations made its tensors",
                "record it with tensor-hunt --to, or compare it with tensor-trace --against");
  }
  if ((closeness.snr || closeness.cosine) && !trace.at(0).values) {
    throw Error(
        ErrorKind::Usage,
        fmt::format("--snr and --cosine need values, and {} has only statistics", shown_path(trace.folder())),
        "record it with --values");
  }
  has_printing_ = !trace.at(0).has_module_key;
}

ReferenceRun::Pair ReferenceRun::measure(const TensorView& view, const TraceEvent& actual,
                                         const TraceEvent& expected, Job& job) {
  Pair pair{{.index = actual.place.hit,
             .op = actual.op.value_or(""),
             .name = actual.own_name.value_or(actual.place.line),
             .output = actual.place.output.value_or(0),
             .module = actual.own_name ? std::nullopt : actual.place.module}};
  ErrorRow& row = pair.row;
  if (!actual.fingerprint || !expected.fingerprint) return pair;
  row.is_close = row.is_identical = actual.fingerprint->is_identical_to(*expected.fingerprint);
  if (row.is_identical) return pair;
  if (!expected.values) {
    row.is_close =
        compare_fingerprints("", *actual.fingerprint, "", *expected.fingerprint, closeness_.tolerance).kind !=
        TraceFinding::Kind::Different;
    return pair;
  }
  TensorView values = view;
  TensorView recorded = open_values(expected, job).view;
  const auto [is_whole, is_unpermuted] = fit_ports(values, actual, recorded, expected, job);
  is_unpermuted_ = is_unpermuted_ || is_unpermuted;
  const std::optional<TensorView> reference = with_unit_axes(recorded, values.shape());
  if (!reference) return pair;
  const Comparison comparison = tensorloupe::compare(
      values, *reference, tolerance_for(closeness_.tolerance, view, expected, *reference), job);
  row.error = ErrorMeasures::of(comparison);
  if (comparison.first && is_whole) pair.first_mismatch = comparison.first->index;
  row.is_close = closeness_between(actual, expected, closeness_).accepts(comparison);
  return pair;
}

Unpaired ReferenceRun::missing_in(const Gaps::Gap& gap, const Filter& is_wanted) const {
  Unpaired missing;
  for (const auto& [key, first, count] : aligner_.unpaired_in(gap.begin, gap.end)) {
    if (key->op.empty()) continue;
    std::int64_t wanted = count;
    if (is_wanted) {
      wanted = std::ranges::count_if(aligner_.unpaired_from(first, count), [&](std::int64_t record) {
        return is_wanted(*key, trace_.at(record).place);
      });
    }
    if (wanted != 0) missing.add(key->op, key->name, wanted);
  }
  return missing;
}

Summary::Against ReferenceRun::summary() const {
  Summary::Against summary{rows_, extra_, missing_in({}, nullptr), unshared_ + aligner_.unshared_count(),
                           is_unpermuted_};
  if (doubtful_) summary.extra.add(doubtful_->row.op, "");
  return summary;
}

void ReferenceRun::add_extra(std::int64_t operation, const std::string& op, const std::string& name,
                             const Gaps::Flow& flow) {
  extra_.add(op, name);
  gaps_.add_extra(operation, op, name, flow);
}

void ReferenceRun::accept(Pair pair) {
  if (pair.row.is_close) gaps_.add_agreement(pair.row.record, pair.flow);
  listener_.on_pair(rows_.emplace_back(std::move(pair.row)));
}

void ReferenceRun::settle_earlier_pairs(const Aligner::Match& match) {
  for (std::size_t count = match.undone; count != 0 && !rows_.empty(); --count, rows_.pop_back())
    extra_.add(rows_.back().op, "");
  std::optional<Pair> before = std::exchange(doubtful_, {});
  if (!before) return;
  if (match.confirms_doubtful) return accept(std::move(*before));
  add_extra(before->row.index, before->row.op, "", before->flow);
  differing_ = std::move(differing_before_doubt_);
}

void ReferenceRun::finish() {
  aligner_.finish();
  settle_earlier_pairs({.confirms_doubtful = true});
}

ReferenceRun::Outcome ReferenceRun::compare(OpenOperation& operation, std::size_t output,
                                            const ResolvedTensor& tensor, const TraceEvent& event, Job& job) {
  if (!aligner_.is_shared(event)) return ++unshared_, Outcome{};
  const TensorView& view = tensor.view;
  Gaps::Flow flow{view.stored_range().value_or(Range{})};
  for (const std::size_t input : operation.inputs_of(output)) {
    if (const std::optional<Range> range = operation.inputs()[input].stored_range())
      flow.inputs.push_back(*range);
  }
  const std::optional<Aligner::Match> match = aligner_.add(event);
  if (!match) {
    const EventKey key(event);
    add_extra(event.place.hit, key.op, key.name, flow);
    differing_.clear(view);
    return {};
  }
  settle_earlier_pairs(*match);
  const TraceEvent expected = trace_.at(match->record);
  Pair pair = measure(view, event, expected, job);
  pair.row.record = match->record;
  pair.flow = flow;

  // A record has that many of the first and the last values.
  constexpr std::int64_t kRecordedValues = 20;
  Outcome outcome{true, match->is_in_doubt, match->confirms_doubtful,
                  pair.row.is_close && !pair.row.is_identical && !expected.values &&
                      view.element_count() > kRecordedValues};
  const auto differs = [&](Range input) { return differing_.find_overlap(input).has_value(); };
  if (!pair.row.is_close && std::ranges::none_of(flow.inputs, differs)) {
    constexpr std::size_t kRowsBefore = 7;
    Verdict::Differs cause{
        compare_with_record(tensor, event.fingerprint, expected, closeness_.tolerance, job, &event),
        {rows_.end() - std::min(rows_.size(), kRowsBefore), rows_.end()},
        is_module(event) ? 0 : match->skipped,
        trace_.at(match->record - match->skipped).op,
        closeness_between(event, expected, closeness_)};
    cause.rows.push_back(pair.row);
    outcome.verdict = {std::move(cause), output, pair.first_mismatch};
  }
  if (outcome.is_in_doubt) differing_before_doubt_ = differing_;
  if (pair.row.is_close) {
    differing_.clear(view);
  } else {
    differing_.record(view, 0, false, {Origin::Kind::Reported});
  }
  if (outcome.is_in_doubt) {
    doubtful_ = std::move(pair);
  } else {
    accept(std::move(pair));
  }
  return outcome;
}

}  // namespace tensorloupe::hunt
