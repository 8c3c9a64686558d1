#include "core/hunt/judge/judge.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/adapters/library.h"
#include "core/base/text.h"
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

// A pattern for a module takes in those inside it.
bool matches_module(const std::string& glob, const std::optional<std::string>& module) {
  return module && !module->empty() && (matches_glob(glob, *module) || matches_glob(glob + ".*", *module));
}

// "model.py:12", with any number of the file's folders before it.
bool matches_line(const std::string& glob, const std::vector<SourceFrame>& frames) {
  return std::ranges::any_of(frames, [&](const SourceFrame& frame) {
    const std::string whole = fmt::format("/{}:{}", frame.file, frame.line.value_or(0));
    return frame.line && (matches_glob(glob, frame.place()) || matches_glob("*/" + glob, whole));
  });
}

// Only a value that is not finite stays bad in all that is computed from it.
bool can_follow(const Request& request) {
  const ElementTest::Kind kind = request.when ? request.when->test.kind : ElementTest::Kind::Nonfinite;
  return request.follows && (kind == ElementTest::Kind::Nonfinite || kind == ElementTest::Kind::Nan);
}

}  // namespace

std::string unmatched_name_reason(const Request& request) {
  return fmt::format("--name {} matches none of them", request.name.value_or(""));
}

Judge::Judge(const Request& request, const Trace* reference, std::int64_t run, Listener& listener, Job& job)
    : request_(request),
      listener_(listener),
      run_(run),
      bad_values_(request.when, can_follow(request) ? &suspects_ : nullptr),
      ledger_({request.closeness.tolerance.rtol, request.closeness.tolerance.atol, request.closeness.snr},
              request.verifies_every) {
  if (reference != nullptr) reference_.emplace(*reference, request.closeness, listener, job);
}

bool Judge::is_named(OpenOperation& operation) const {
  return !request_.name || matches(*request_.name, operation);
}

bool Judge::is_ignored(OpenOperation& operation) const {
  return std::ranges::any_of(request_.ignore, [&](const std::string& glob) {
    const bool may_be_line = glob.find(':') != std::string::npos && glob.find("::") == std::string::npos;
    return matches(glob, operation) || matches_module(glob, operation.location().module) ||
           (may_be_line &&
            (matches_line(glob, operation.python()) || matches_line(glob, operation.location().forward) ||
             matches_line(glob, native_frames(operation.callers()))));
  });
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
    if (output.tensor && output.is_on_gpu)
      return skip(operation.op,
                  "its output is on a GPU, which runs on its own time; only the agent waits for it");
  }
  // A module's operations have been judged as they ran.
  if (operation.op == kModuleOp) return is_traced(opened) ? trace(opened, job) : void();
  try_name(opened);
  if (request_.verifies_every != 0 && !site.scope.memory->is_own()) {
    skip_verifying(operation.op, "only the agent computes a reference");
  } else if (request_.verifies_every != 0 && !operation.is_verifiable) {
    skip_verifying(operation.op, "there is no reference for this kind of operation");
  }
  using Interest = BadValues::Interest;
  const auto interest = [&] {
    return is_ignored(opened) ? Interest::Ignored : is_named(opened) ? Interest::Wanted : Interest::LeftOut;
  };
  BadValues::Outcome outcome = bad_values_.judge(opened, interest, job);
  // However this ends, no suspect may be left half made.
  try {
    tell_steps(opened, outcome);
    if (is_traced(opened)) trace(opened, job);
    if (request_.with_ranges) ranges_.add(opened, job);
    ++summary_.checked;
    if (outcome.verdict) decide(opened, std::move(*outcome.verdict), outcome.suspect.get(), job);
  } catch (...) {
    if (outcome.suspect) Suspects::settle(*outcome.suspect);
    throw;
  }
  suspects_.end_operation(opened, job);
  report_suspects(Finding::Delay::Followed);
}

// Under --no-stop, the table at the end counts a kernel's other calls.
void Judge::report_wrong(const Operation& operation, const verify::Mismatch& mismatch, bool was_checked,
                         const CallSite& site, Job& job) {
  OpenOperation opened(operation, site);
  try_name(opened);
  if (!is_named(opened)) return;
  if (is_ignored(opened)) return count_ignored(opened);
  if (!wrong_kernels_.insert(mismatch.kernel).second && request_.never_stops) return;
  Verdict verdict{mismatch};
  if (mismatch.output < opened.outputs().size()) {
    const std::optional<ResolvedTensor>& tensor =
        opened.outputs()[verdict.output.emplace(mismatch.output)].tensor;
    if (mismatch.count != 0 && tensor && tensor->view.element_count() == mismatch.reference.element_count())
      verdict.element = mismatch.element;
  }
  Finding finding = finding_of(opened, std::move(verdict), job);
  if (!was_checked) finding.index.reset();
  report(std::move(finding));
}

void Judge::skip_verifying(const std::string& op, const std::string& reason) {
  ++ledger_.record.without_reference;
  skip(op, "it is not verified, as " + reason);
}

bool Judge::check_as_mask(const Operation& operation, const std::vector<Extremes>& inputs,
                          const Extremes& output) {
  const auto has_suspect = [&](const Extremes& tensor) { return suspects_.is_open_in(tensor.range); };
  if (request_.when || has_suspect(output) || std::ranges::any_of(inputs, has_suspect) ||
      !bad_values_.follow_mask(operation, inputs, output))
    return false;
  count_healthy(1);
  return true;
}

std::optional<std::int64_t> Judge::step_of(const OpenOperation& operation) const {
  if (!knows_steps_) return std::nullopt;
  return operation.operation().step ? operation.operation().step : operation.site().progress().step;
}

void Judge::tell_steps(OpenOperation& operation, const BadValues::Outcome& outcome) {
  const Operation& called = operation.operation();
  for (std::int64_t i = 0; i < std::ssize(outcome.measures); ++i) {
    const OpenedTensor& output = operation.outputs()[i];
    const std::optional<Step::Measures>& measures = outcome.measures[i];
    if (measures && measures->range && !output.source.object.is_null())
      operation.site().note_output(output.source.object, std::max(std::abs(measures->range->first),
                                                                  std::abs(measures->range->second)));
    if (output.tensor && listener_.wants_steps())
      listener_.on_step({seen_, i, called.op, called.name, output.tensor->view.dtype().name,
                         output.tensor->view.shape(), measures, step_of(operation),
                         operation.location().module});
  }
}

void Judge::count_ignored(OpenOperation& operation) {
  Dismissed place = dismissed_at(operation);
  place.count = 1;
  add_dismissed(summary_.ignored, std::move(place));
}

void Judge::decide(OpenOperation& operation, Verdict verdict, Suspect* suspect, Job& job) {
  if (is_ignored(operation)) return count_ignored(operation);
  auto* const input = std::get_if<Verdict::BadInput>(&verdict.cause);
  const bool is_tolerated = is_tracing() && !request_.when;
  const bool is_in_parameter =
      verdict.input && is_parameter(operation.inputs()[*verdict.input], operation.site().scope);
  if (suspect != nullptr && (is_tolerated || is_in_parameter))
    Suspects::settle(*std::exchange(suspect, nullptr));
  if (is_tolerated) {
    if (!summary_.first_tolerated) summary_.first_tolerated = {seen_, operation.id(), std::move(verdict)};
    return;
  }
  if (input != nullptr) input->blind_spots = summary_.blind_spots;
  const auto measure = [&](bool is_whole) {
    Finding finding = finding_of(operation, std::move(verdict), job, is_whole);
    finding.row = seen_;
    return finding;
  };
  if (suspect == nullptr) return report(measure(true));
  if (const Finding* const whole = suspects_.hold(*suspect, operation, measure))
    listener_.on_suspect(suspect->number, *whole);
}

void Judge::report_suspects(Finding::Delay delay) {
  for (Finding& finding : suspects_.take_findings()) report(std::move(finding), delay);
}

void Judge::hand_over(const Operation& reader, Receiver receiver, const CallSite& site, Job& job) {
  OpenOperation opened(reader, site);
  try {
    bad_values_.hand_over(opened, receiver, job);
  } catch (const Error& error) {
    skip(reader.op, error.what());
  }
  report_suspects(Finding::Delay::Followed);
}

void Judge::count_healthy(std::int64_t operations) {
  seen_ += operations;
  summary_.checked += operations;
}

void Judge::check_trap(const Operation& instruction, Verdict::Trapped trap, const CallSite& site, Job& job) {
  OpenOperation opened(instruction, site);
  try_name(opened);
  if (!is_named(opened)) return;
  if (is_ignored(opened)) return count_ignored(opened);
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

bool Judge::is_traced(OpenOperation& operation) const {
  if (!is_tracing() || (request_.records_modules && !operation.operation().recorded_module)) return false;
  const auto prints = [](const SourceFrame& frame) {
    return std::ranges::any_of(from_libraries<&Library::printing_scripts>(),
                               [&](const std::string& glob) { return matches_glob(glob, frame.file); });
  };
  return is_named(operation) && !is_ignored(operation) &&
         ((reference_ && reference_->has_printing()) || std::ranges::none_of(operation.python(), prints));
}

void Judge::trace(OpenOperation& operation, Job& job) {
  const OperationId id = operation.id();
  const std::optional<Operation::Module>& module = operation.operation().recorded_module;
  bool has_reported = false;
  for (std::size_t i = 0; i < operation.outputs().size(); ++i) {
    std::optional<ResolvedTensor> tensor = operation.outputs()[i].tensor;
    if (!tensor || tensor->view.dtype().is_string()) continue;
    if (!tensor->annotations.origin) tensor->annotations.origin = {id.op, {}};
    if (!id.name.empty()) tensor->annotations.name = id.name;
    if (module) {
      tensor->annotations.origin = {kModuleOp, {}};
      tensor->annotations.name = module->name;
    }
    const EventPlace place{run_,
                           seen_,
                           operation.site().thread,
                           "",
                           static_cast<std::int64_t>(i),
                           id.line,
                           operation.location().module,
                           step_of(operation),
                           module ? module->head_size : 0};
    const std::string record = measure_event(*tensor, place, job);
    listener_.on_record(place, record, tensor->view, job);
    if (!reference_) continue;

    ReferenceRun::Outcome outcome = reference_->compare(operation, i, *tensor, parse_event(record), job);
    has_reported = follow_reference(outcome, operation, i, job) || has_reported;
    if (!outcome.verdict || has_reported) continue;
    Finding finding = finding_of(operation, std::move(*outcome.verdict), job);
    finding.row = seen_;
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
  if (!request_.name && request_.ignore.empty()) return reference_->missing_in(gap, nullptr);
  return reference_->missing_in(gap, [&](const EventKey& key, const EventPlace& place) {
    const auto is_match = [&](const std::string& glob) {
      return matches(glob, key.op, [&] { return key.name; });
    };
    const auto ignores = [&](const std::string& glob) {
      return is_match(glob) || matches_module(glob, place.module) || matches_glob(glob, place.line);
    };
    return (!request_.name || is_match(*request_.name)) && std::ranges::none_of(request_.ignore, ignores);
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
  // After a finding that ends the program, the others have had no chance to be cleared.
  if (summary_.findings == 0 || request_.never_stops) suspects_.end_run();
  report_suspects(Finding::Delay::EndOfRun);
  if (reference_) reference_->finish();
  // A script's helpers are no runs of the model.
  if (summary_.findings != 0 || summary_.checked == 0) return;
  if (std::optional<Finding> finding = doubtful_ ? std::exchange(doubtful_, {}) : first_open_gap())
    report(std::move(*finding), Finding::Delay::EndOfRun);
}

Finding Judge::finding_of(OpenOperation& operation, Verdict verdict, Job& job, bool is_whole) const {
  Finding finding = measure_finding(operation, std::move(verdict), is_whole, job);
  finding.step = step_of(operation);
  // Its steps would count from the hunt's start.
  if (!knows_steps_) finding.growth = {};
  if (!std::holds_alternative<Verdict::Trapped>(finding.verdict.cause)) finding.index = seen_;
  finding.collectives_before = collectives_;
  if (request_.save_case) finding.copies = std::make_shared<const Case>(copy_case(finding, operation, job));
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
  summary.discarded = suspects_.discarded();
  summary.ranges = ranges_.rows();
  if (request_.verifies_every != 0) summary.verification = ledger_.record;
  if (reference_) summary.against = reference_->summary();
  return summary;
}

}  // namespace tensorloupe::hunt
