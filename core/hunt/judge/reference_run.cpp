#include "core/hunt/judge/reference_run.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/format/diff_text.h"
#include "core/tensor/layout.h"
#include "core/trace/comparison.h"

namespace tensorloupe::hunt {

ReferenceRun::ReferenceRun(const Trace& trace, Closeness closeness, Job& job)
    : trace_(&trace), closeness_(closeness), alignment_(trace, job) {
  if ((closeness.snr || closeness.cosine) && !trace.at(0).values) {
    throw Error(
        ErrorKind::Usage,
        fmt::format("--snr and --cosine need values, and {} has only statistics", shown_path(trace.folder())),
        "record it with --values");
  }
}

ReferenceRun::Pair ReferenceRun::measure(const Event& event, std::int64_t position, Job& job) const {
  const TraceEvent expected = trace_->at(position);
  const TraceEvent& actual = event.recorded;
  Pair pair{position,
            {actual.place.hit, actual.op.value_or(""), actual.own_name.value_or(actual.place.line)}};
  ErrorRow& row = pair.row;
  row.output = actual.place.output.value_or(0);
  row.record = position;
  if (!actual.fingerprint || !expected.fingerprint) return pair;
  const Fingerprint& ours = *actual.fingerprint;
  const Fingerprint& theirs = *expected.fingerprint;
  row.is_close = row.is_identical =
      std::tie(ours.dtype, ours.shape, ours.hash) == std::tie(theirs.dtype, theirs.shape, theirs.hash);
  if (row.is_identical) return pair;
  if (!expected.values) {
    row.is_close = TraceComparison{closeness_.tolerance}.check(actual, expected, job).kind !=
                   TraceFinding::Kind::Different;
    return pair;
  }
  const TensorView& view = event.tensor.view;
  const std::optional<TensorView> reference = with_unit_axes(open_values(expected, job).view, view.shape());
  if (!reference) return pair;
  const Comparison comparison = tensorloupe::compare(
      view, *reference, tolerance_for(closeness_.tolerance, view, expected, *reference), job);
  row.error = ErrorMeasures::of(comparison);
  if (comparison.first) pair.first_mismatch = comparison.first->index;
  row.is_close = closeness_.accepts(comparison);
  return pair;
}

Unpaired ReferenceRun::extra() const {
  Unpaired all = extra_;
  if (doubtful_) all.add(doubtful_->row.op, "");
  return all;
}

Unpaired ReferenceRun::missing() const {
  Unpaired all;
  for (const auto& [key, first, count] : alignment_.unpaired_in(0, trace_->size()))
    all.add(key->op, key->name, count);
  return all;
}

void ReferenceRun::add_extra(std::int64_t operation, const std::string& op, const std::string& name,
                             const Gaps::Flow& flow) {
  extra_.add(op, name);
  gaps_.add_extra(operation, op, name, flow);
}

void ReferenceRun::accept(Pair pair) {
  if (pair.row.is_close) gaps_.add_agreement(pair.position, pair.flow);
  alignment_.pair(pair.position);
  rows_.push_back(std::move(pair.row));
}

// Then the two runs are of one script, and have taken different branches.
bool ReferenceRun::is_on_foreign_line(const Event& event) const {
  return lines_agree_ && trace_->at(alignment_.next()).place.line != event.recorded.place.line;
}

bool ReferenceRun::inherits(OpenOperation& operation, std::size_t output) const {
  return std::ranges::any_of(operation.inputs_of(output), [&](std::size_t input) {
    const std::optional<Range> range = operation.inputs()[input].stored_range();
    return range && differing_.find_overlap(*range);
  });
}

Verdict ReferenceRun::describe(const Event& event, const Pair& pair, int precision, Job& job) const {
  constexpr std::size_t kRowsBefore = 7;
  const TraceEvent expected = trace_->at(pair.position);
  Verdict verdict{
      .cause = Cause::Differs, .headline = "differs from the reference", .element = pair.first_mismatch};
  const auto& [tolerance, snr, cosine] = closeness_;
  if (snr && pair.row.error.snr && pair.row.error.snr < snr) {
    verdict.explanation = fmt::format("its SNR is {:.1f} dB, below {} dB", *pair.row.error.snr, *snr);
  } else if (cosine && pair.row.error.cosine && pair.row.error.cosine < cosine) {
    verdict.explanation = fmt::format("its cosine is {:.6f}, below {}", *pair.row.error.cosine, *cosine);
  }
  const auto fingerprint = [&] { return event.recorded.fingerprint.value_or(Fingerprint{}); };
  verdict.details =
      TraceComparison{tolerance, precision}.check(event.tensor, fingerprint, expected, job).text;
  std::vector<ErrorRow> last(rows_.end() - std::min(rows_.size(), kRowsBefore), rows_.end());
  last.push_back(pair.row);
  verdict.details += error_table(last);
  if (const std::int64_t skipped = pair.position - alignment_.next(); skipped > 0) {
    verdict.notes.push_back(
        fmt::format("just before this, the reference has {} that this run has not, starting with {}",
                    skipped == 1 ? "an output" : fmt::format("{} outputs", skipped),
                    trace_->at(alignment_.next()).op.value_or("one")));
  }
  return verdict;
}

ReferenceRun::Outcome ReferenceRun::compare(OpenOperation& operation, std::size_t output, const Event& event,
                                            int precision, Job& job) {
  const TensorView& view = event.tensor.view;
  const OperationKey key(event.recorded.op.value_or(""), event.recorded.own_name.value_or(""),
                         static_cast<std::int64_t>(output));
  const std::vector<std::int64_t> candidates = alignment_.candidates(key, view.shape());
  // Whatever is computed from a tensor that differs is expected to differ, so its values cannot choose its
  // record.
  const bool is_tainted = !candidates.empty() && inherits(operation, output);
  std::optional<Pair> pair;
  for (const std::int64_t position : candidates) {
    Pair tried = measure(event, position, job);
    const bool is_close = tried.row.is_close;
    if (!pair || is_close || (doubtful_ && position == doubtful_->position + 1)) pair = std::move(tried);
    if (is_close || !key.name.empty() || (is_tainted && !doubtful_)) break;
  }
  Gaps::Flow flow{view.stored_range().value_or(Range{})};
  for (const std::size_t input : operation.inputs_of(output))
    flow.inputs.push_back(operation.inputs()[input].stored_range().value_or(Range{}));
  if (!pair) {
    add_extra(event.recorded.place.hit, key.op, key.name, flow);
    differing_.clear(view);
    return {};
  }

  pair->flow = std::move(flow);
  Outcome outcome{.has_partner = true};
  if (std::optional<Pair> before = std::exchange(doubtful_, {})) {
    outcome.confirms_doubtful = pair->position == before->position + 1;
    if (outcome.confirms_doubtful) {
      accept(std::move(*before));
    } else {
      add_extra(before->row.index, before->row.op, "", before->flow);
      differing_ = std::move(differing_before_doubt_);
    }
  }
  const bool is_new = !pair->row.is_close && !inherits(operation, output);
  const TraceEvent expected = trace_->at(pair->position);
  // A record has that many of the first and the last values.
  constexpr std::int64_t kRecordedValues = 20;
  outcome.is_unproven = pair->row.is_close && !pair->row.is_identical && !expected.values &&
                        view.element_count() > kRecordedValues;
  const bool has_shape = expected.fingerprint && expected.fingerprint->shape == view.shape();
  outcome.is_in_doubt = !pair->row.is_close && key.name.empty() &&
                        (pair->position != alignment_.next() || !has_shape || is_on_foreign_line(event));
  if (is_new) {
    outcome.verdict = describe(event, *pair, precision, job);
    outcome.verdict->output = output;
  }
  if (outcome.is_in_doubt) differing_before_doubt_ = differing_;
  if (pair->row.is_close) {
    differing_.clear(view);
  } else {
    differing_.record(view, 0, false, {Origin::Kind::Reported});
  }
  if (outcome.is_in_doubt) {
    doubtful_ = std::move(pair);
  } else {
    lines_agree_ = !expected.place.line.empty() && expected.place.line == event.recorded.place.line;
    accept(std::move(*pair));
  }
  return outcome;
}

}  // namespace tensorloupe::hunt
