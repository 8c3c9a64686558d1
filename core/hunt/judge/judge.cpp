#include "core/hunt/judge/judge.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/syntax/glob.h"

namespace tensorloupe::hunt {
namespace {

// "log" and "aten::log" both name that operation. Finding a node's name may take a backtrace.
bool matches(const std::string& glob, const std::string& op, const std::function<std::string()>& node_name) {
  return matches_glob(glob, op) || matches_glob(glob, op.substr(op.rfind(':') + 1)) ||
         matches_glob(glob, node_name());
}

bool matches(const std::string& glob, OpenOperation& operation) {
  return matches(glob, operation.operation().op, [&] { return operation.node_name(); });
}

}  // namespace

std::string unmatched_name_reason(const Request& request) {
  return fmt::format("--name {} matches none of them", request.name.value_or(""));
}

Judge::Judge(const Request& request, const Trace* reference, std::int64_t run, Listener& listener, Job& job)
    : request_(request), listener_(listener), run_(run), bad_values_(request.when) {
  if (reference != nullptr) reference_.emplace(*reference, request.closeness, listener, job);
}

bool Judge::is_named(OpenOperation& operation) const {
  return !request_.name || matches(*request_.name, operation);
}

bool Judge::is_ignored(OpenOperation& operation) const {
  return request_.ignore && matches(*request_.ignore, operation);
}

// A pattern with a slip in it would leave everything out.
void Judge::try_name(OpenOperation& operation) {
  if (left_out_ && is_named(operation)) left_out_.reset();
  if (!left_out_) return;
  const Operation& called = operation.operation();
  left_out_->add(unmatched_name_reason(request_), called.name.empty() ? called.op : called.name);
}

void Judge::check(const Operation& operation, const CallSite& site, Job& job) {
  OpenOperation opened(operation, site);
  ++seen_;
  for (const OpenedTensor& output : opened.outputs()) {
    if (output.error) return skip(operation.op, output.error->what());
    if (output.tensor && output.tensor->device != "cpu")
      return skip(operation.op, "its output is on a GPU, which runs on its own time");
  }
  try_name(opened);
  auto [verdict, measures] =
      bad_values_.judge(opened, [&] { return is_named(opened) || is_ignored(opened); }, job);
  for (std::int64_t i = 0; i < std::ssize(measures); ++i) {
    if (const std::optional<ResolvedTensor>& tensor = opened.outputs()[i].tensor)
      listener_.on_step({seen_, i, operation.op, operation.name, tensor->view.dtype().name,
                         tensor->view.shape(), measures[i]});
  }
  if (is_tracing() && is_named(opened) && !is_ignored(opened)) trace(opened, job);
  ++summary_.checked;
  if (!verdict || is_ignored(opened)) return;
  if (is_tracing() && !request_.when) {
    if (!summary_.first_tolerated) summary_.first_tolerated = {seen_, opened.id(), std::move(*verdict)};
    return;
  }
  if (auto* const input = std::get_if<Verdict::BadInput>(&verdict->cause))
    input->blind_spots = summary_.blind_spots;
  Finding finding = finding_of(opened, std::move(*verdict), job);
  finding.step = seen_;
  report(std::move(finding));
}

void Judge::count_healthy(std::int64_t operations) {
  seen_ += operations;
  summary_.checked += operations;
}

void Judge::check_trap(const Operation& instruction, Verdict::Trapped trap, const CallSite& site, Job& job) {
  OpenOperation opened(instruction, site);
  try_name(opened);
  if (!is_named(opened) || is_ignored(opened)) return;
  Verdict verdict{std::move(trap)};
  if (!opened.outputs().empty()) {
    const std::optional<ResolvedTensor>& result = opened.outputs().front().tensor;
    if (result && request_.when && count_matches(result->view, request_.when->test, job) == 0) return;
    verdict.output = 0;
    verdict.element = 0;
  }
  report(finding_of(opened, std::move(verdict), job));
}

void Judge::receive(const Operation& collective, const CallSite& site, Job& job) {
  ++collectives_;
  OpenOperation opened(collective, site);
  attempt([&] { bad_values_.receive(opened, job); });
}

void Judge::trace(OpenOperation& operation, Job& job) {
  const OperationId id = operation.id();
  bool has_reported = false;
  for (std::size_t i = 0; i < operation.outputs().size(); ++i) {
    std::optional<ResolvedTensor> tensor = operation.outputs()[i].tensor;
    if (!tensor || tensor->view.dtype().is_string()) continue;
    if (!tensor->annotations.origin) tensor->annotations.origin = {id.op, {}};
    if (!id.name.empty()) tensor->annotations.name = id.name;
    const EventPlace place{run_, seen_, operation.site().thread, "", static_cast<std::int64_t>(i), id.line};
    const std::string record = measure_event(*tensor, place, job);
    listener_.on_record(place, record, tensor->view, job);
    if (!reference_) continue;

    ReferenceRun::Outcome outcome = reference_->compare(operation, i, *tensor, parse_event(record), job);
    has_reported = follow_reference(outcome, operation, i, job) || has_reported;
    if (!outcome.verdict || has_reported) continue;
    Finding finding = finding_of(operation, std::move(*outcome.verdict), job);
    finding.step = seen_;
    has_reported = !outcome.is_in_doubt;
    if (outcome.is_in_doubt) {
      doubtful_ = std::move(finding);
    } else {
      report(std::move(finding));
    }
  }
}

// Settles the finding that was in doubt, and returns whether it stands. An operation that starts a gap is
// measured now, since it may turn out to be a finding when its memory is gone.
bool Judge::follow_reference(const ReferenceRun::Outcome& outcome, OpenOperation& operation,
                             std::size_t output, Job& job) {
  std::optional<Finding> before = outcome.has_partner ? std::exchange(doubtful_, {}) : std::nullopt;
  if (before && outcome.confirms_doubtful) report(std::move(*before), Finding::Delay::NextOperation);
  if (outcome.is_unproven)
    skip(operation.operation().op,
         "its values are not the same, and the reference has only their statistics; record it with --values");
  const auto starts_gap = [&](std::int64_t index) {
    return reference_ && std::ranges::count(reference_->gaps(), index, &Gaps::Gap::first_operation) != 0;
  };
  std::erase_if(unpaired_, [&](const auto& entry) { return !starts_gap(entry.first); });
  if (summary_.findings == 0 && starts_gap(seen_) && !unpaired_.contains(seen_))
    unpaired_.emplace(seen_, finding_of(operation, {.output = output}, job));
  return before && outcome.confirms_doubtful;
}

// Without those that --name and --ignore leave out of this run.
Unpaired Judge::missing_in(const Gaps::Gap& gap) const {
  if (!reference_) return {};
  return reference_->missing_in(gap, [&](const EventKey& key) {
    const auto is_match = [&](const std::string& glob) {
      return matches(glob, key.op, [&] { return key.name; });
    };
    return (!request_.name || is_match(*request_.name)) && !(request_.ignore && is_match(*request_.ignore));
  });
}

std::optional<Finding> Judge::first_open_gap() const {
  if (!reference_) return std::nullopt;
  for (const Gaps::Gap& gap : reference_->gaps()) {
    const Unpaired missing = missing_in(gap);
    // What was not checked may have been their partners.
    if (missing.count == 0 || (gap.extra.count == 0 && !unchecked().empty())) continue;
    const auto known = unpaired_.find(gap.first_operation);
    Finding finding = known != unpaired_.end()
                          ? known->second
                          : Finding{.op = (gap.extra.count != 0 ? gap.extra : missing).names.front()};
    finding.verdict.cause = Verdict::NoPartner{gap.extra, missing};
    return finding;
  }
  return std::nullopt;
}

void Judge::finish() {
  if (reference_) reference_->finish();
  // A script's helpers are no runs of the model.
  if (summary_.findings != 0 || summary_.checked == 0) return;
  if (std::optional<Finding> finding = doubtful_ ? std::exchange(doubtful_, {}) : first_open_gap())
    report(std::move(*finding), Finding::Delay::EndOfRun);
}

Finding Judge::finding_of(OpenOperation& operation, Verdict verdict, Job& job) const {
  Finding finding = measure_finding(operation, std::move(verdict), job);
  if (!std::holds_alternative<Verdict::Trapped>(finding.verdict.cause)) finding.index = seen_;
  finding.collectives_before = collectives_;
  return finding;
}

void Judge::report(Finding finding, Finding::Delay delay) {
  ++summary_.findings;
  finding.delay = delay;
  listener_.on_finding(std::move(finding));
}

void Judge::skip(const std::string& op, const std::string& reason) {
  if (summary_.unchecked.add(reason, op)) listener_.on_unchecked(op, reason);
}

void Judge::add_blind_spot(const std::string& reason) {
  if (std::ranges::count(summary_.blind_spots, reason) != 0 || !summary_.unchecked.add(reason, "")) return;
  summary_.blind_spots.push_back(reason);
  listener_.on_unchecked("", reason);
}

Unchecked Judge::unchecked() const {
  Unchecked all = summary_.unchecked;
  if (left_out_) all.add(*left_out_);
  if (reference_ && missing_in(reference_->gaps().back()).count == 0) {
    const Unpaired& extra = reference_->gaps().back().extra;
    const std::string reason =
        fmt::format("the reference {} ends before them: it is cut short, or its run ended earlier",
                    shown_path(reference_->trace().folder()));
    for (const std::string& name : extra.names) all.add(reason, name);
    all.add(reason, "", extra.count - std::ssize(extra.names));
  }
  return all;
}

Summary Judge::summary() const {
  Summary summary = summary_;
  summary.unreported = bad_values_.unreported_count();
  summary.unchecked = unchecked();
  if (reference_) summary.against = reference_->summary();
  return summary;
}

}  // namespace tensorloupe::hunt
