#include "core/hunt/checker.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/base/text.h"
#include "core/format/json_parts.h"
#include "core/operand/tensor_finder.h"

namespace tensorloupe::hunt {
namespace {

// "log" and "aten::log" both name that operation.
bool matches_op(const std::string& glob, const std::string& op) {
  return matches_glob(glob, op) || matches_glob(glob, op.substr(op.rfind(':') + 1));
}

}  // namespace

void Stop::say(const std::string& note) { result.text += printable("tensor-hunt: " + note) + "\n"; }

// What takes time to find out, and so is found at the first need.
class Checker::Whereabouts {
 public:
  Whereabouts(const Operation& operation, Stop& stop) : operation_(operation), stop_(stop) {}

  const std::string& op() const { return operation_.op; }

  const std::string& own_name() const { return operation_.name; }

  const std::vector<StackFrame>& callers() {
    if (!callers_) callers_ = operation_.callers.empty() ? stop_.backtrace() : operation_.callers;
    return *callers_;
  }

  std::string name() { return operation_.name.empty() ? stop_.node_name(callers()) : operation_.name; }

  // Empty without Python.
  std::string python_line() const {
    const std::vector<SourceFrame> frames = python_frames(stop_.scope, stop_.program.thread_id);
    return frames.empty() ? "" : users_frame(frames)->place();
  }

  std::string text() const {
    const std::string line = python_line();
    return op() + (operation_.name.empty() ? "" : " '" + operation_.name + "'") +
           (line.empty() ? "" : " at " + line);
  }

 private:
  const Operation& operation_;
  Stop& stop_;
  std::optional<std::vector<StackFrame>> callers_;
};

Checker::Checker(Request request, Job& job)
    : request_(std::move(request)), run_{0, BadValues(request_.when)} {
  if (request_.against) {
    trace_ = std::make_shared<const Trace>(absolute_path(*request_.against), std::nullopt, job);
    run_.reference.emplace(*trace_, request_.closeness, job);
  }
  if (!request_.to) return;
  if (trace_) trace_->refuse_to_overwrite(absolute_path(*request_.to));
  writer_.emplace(absolute_path(*request_.to), request_.force);
}

void Checker::start() {
  if (writer_) writer_->start();
}

void Checker::enter_run(std::uint64_t launch_id, Job& job) {
  if (std::exchange(has_run_, true) && run_.launch_id != launch_id) {
    run_ = {0, BadValues(request_.when)};
    last_.reset();
    if (trace_) run_.reference.emplace(*trace_, request_.closeness, job);
  }
  run_.launch_id = launch_id;
  run_.timeline.reference = trace_;
}

bool Checker::matches(const std::optional<std::string>& glob, Whereabouts& where) const {
  return glob && (matches_op(*glob, where.op()) || matches_glob(*glob, where.name()));
}

bool Checker::is_named(Whereabouts& where) const { return !request_.name || matches(request_.name, where); }

// A pattern with a slip in it would leave everything out.
void Checker::try_name(Whereabouts& where) {
  if (run_.has_matched_name) return;
  run_.has_matched_name = is_named(where);
  if (run_.has_matched_name) return;
  const std::string& name = where.own_name();
  run_.left_out.add(fmt::format("--name {} matches none of them", request_.name.value_or("")),
                    name.empty() ? where.op() : name);
}

void Checker::check(const Operation& operation, Stop& stop) {
  OpenOperation opened(operation, stop.scope);
  ++run_.seen;
  const auto unread = std::ranges::find_if(opened.outputs(), [](const OpenedTensor& output) {
    return output.error || (output.tensor && output.tensor->device != "cpu");
  });
  if (unread != opened.outputs().end()) {
    // A GPU may not have run the kernel yet.
    return skip(operation.op,
                unread->error ? unread->error->what() : "its output is on a GPU, which runs on its own time",
                stop);
  }
  Job job = stop.context.job();
  Whereabouts where(operation, stop);
  const auto is_ignored = [&] { return matches(request_.ignore, where); };
  const auto is_wanted = [&] { return is_named(where) || is_ignored(); };
  try_name(where);
  add_steps(opened);
  const auto on_measures = [&](std::size_t output, const Timeline::Step::Measures& measures) {
    if (auto* const step = run_.timeline.find(run_.seen, static_cast<std::int64_t>(output)))
      step->measures = measures;
  };
  std::optional<Verdict> verdict =
      run_.bad_values.judge(opened, {[&] { return where.text(); }, is_wanted, on_measures}, job);
  if ((writer_ || trace_) && is_wanted() && !is_ignored()) trace(opened, where, stop, job);
  ++run_.checked;
  if (!verdict || is_ignored()) return;
  if ((writer_ || trace_) && !request_.when) {
    if (!run_.first_unstopped)
      run_.first_unstopped = fmt::format("operation {}, {}, {}", run_.seen, where.text(), verdict->headline);
    return;
  }
  if (operation.lacks_inputs) {
    verdict->notes.emplace_back("--fast has not seen its inputs, so one of them may have been bad already");
  }
  if (verdict->cause == Cause::Input && request_.is_fast)
    verdict->notes.emplace_back("--fast checks few operations; hunt without it to see which made them");
  if (verdict->cause == Cause::Input)
    verdict->notes.insert(verdict->notes.end(), run_.blind_spots.begin(), run_.blind_spots.end());
  Finding finding = finding_of(opened, std::move(*verdict), where, stop, job);
  finding.step = run_.seen;
  report(std::move(finding), stop);
}

void Checker::add_steps(const OpenOperation& operation) {
  for (std::int64_t i = 0; i < std::ssize(operation.outputs()); ++i) {
    if (const std::optional<ResolvedTensor>& tensor = operation.outputs()[i].tensor)
      run_.timeline.add({run_.seen, i, operation.operation().op, operation.operation().name,
                         tensor->view.dtype().name, tensor->view.shape()});
  }
}

void Checker::spot_check(const Operation& operation, Stop& stop) {
  if (run_.findings != 0) return;
  OpenOperation opened(operation, stop.scope);
  Job job = stop.context.job();
  Whereabouts where(operation, stop);
  if (std::optional<Verdict> verdict = run_.bad_values.judge_input(opened, job))
    report(finding_of(opened, std::move(*verdict), where, stop, job), stop);
}

void Checker::receive(const Operation& collective, Stop& stop) {
  ++run_.collectives;
  OpenOperation opened(collective, stop.scope);
  Job job = stop.context.job();
  attempt([&] { run_.bad_values.receive(opened, job); });
}

void Checker::report_instruction(const Operation& operation, Verdict verdict, Stop& stop) {
  Whereabouts where(operation, stop);
  try_name(where);
  if (!is_named(where) || matches(request_.ignore, where)) return;
  OpenOperation opened(operation, stop.scope);
  Job job = stop.context.job();
  if (request_.when && !opened.outputs().empty()) {
    const std::optional<ResolvedTensor>& result = opened.outputs().front().tensor;
    if (result && count_matches(result->view, request_.when->test, job) == 0) return;
  }
  report(finding_of(opened, std::move(verdict), where, stop, job), stop);
}

void Checker::trace(OpenOperation& operation, Whereabouts& where, Stop& stop, Job& job) {
  const Operation& called = operation.operation();
  const std::string line = where.python_line();
  bool has_reported = false;
  for (std::size_t i = 0; i < operation.outputs().size(); ++i) {
    std::optional<ResolvedTensor> tensor = operation.outputs()[i].tensor;
    if (!tensor || tensor->view.dtype().is_string()) continue;
    if (!tensor->annotations.origin) tensor->annotations.origin = {called.op, {}};
    if (!called.name.empty()) tensor->annotations.name = called.name;
    const EventPlace place{writer_ ? writer_->run_of(run_.launch_id) : 1,
                           run_.seen,
                           stop.program.thread_id,
                           "",
                           static_cast<std::int64_t>(i),
                           line};
    const std::string event = measure_event(*tensor, place, job);
    if (writer_) writer_->write(event, request_.with_values ? &tensor->view : nullptr, job);
    if (Timeline::Step* const step = run_.timeline.find(run_.seen, static_cast<std::int64_t>(i))) {
      if (step->name.empty()) step->name = line;
      if (writer_ && request_.with_values) step->values = writer_->latest_values();
    }
    if (!run_.reference) continue;

    TraceEvent recorded = parse_event(event);
    recorded.label = tensor->expression;
    const std::size_t rows_before = run_.reference->rows().size();
    ReferenceRun::Outcome outcome = run_.reference->compare(
        operation, i, {*tensor, recorded}, static_cast<int>(stop.context.session.settings.precision), job);
    for (const ErrorRow& row : std::span(run_.reference->rows()).subspan(rows_before)) {
      if (Timeline::Step* const step = run_.timeline.find(row.index, row.output)) step->error = row;
    }
    if (run_.doubtful && outcome.confirms_doubtful) {
      auto confirmed = std::move(*run_.doubtful);
      run_.doubtful.reset();
      confirmed.is_past = true;
      report(std::move(confirmed), stop);
      has_reported = true;
    }
    if (outcome.is_unproven)
      skip(
          called.op,
          "its values are not the same, and the reference has only their statistics; record it with --values",
          stop);
    if (outcome.has_partner) run_.doubtful.reset();
    const auto starts_gap = [&](std::int64_t index) {
      return std::ranges::count(run_.reference->gaps(), index, &Gaps::Gap::first_operation) != 0;
    };
    std::erase_if(run_.unpaired, [&](const auto& entry) { return !starts_gap(entry.first); });
    if (run_.findings == 0 && starts_gap(run_.seen) && !run_.unpaired.contains(run_.seen)) {
      const Verdict verdict{.cause = Cause::Differs, .headline = "is not in the reference", .output = i};
      run_.unpaired.emplace(run_.seen, finding_of(operation, verdict, where, stop, job));
    }
    if (!outcome.verdict || has_reported) continue;
    Finding finding = finding_of(operation, std::move(*outcome.verdict), where, stop, job);
    finding.step = run_.seen;
    if (outcome.is_in_doubt) {
      run_.doubtful = std::move(finding);
    } else {
      report(std::move(finding), stop);
      has_reported = true;
    }
  }
}

// Without those that --name and --ignore leave out of this run.
Unpaired Checker::missing_in(const Gaps::Gap& gap) const {
  Unpaired missing;
  if (!run_.reference) return missing;
  for (const Alignment::Unpaired& unpaired : run_.reference->missing_in(gap)) {
    const OperationKey& key = *unpaired.key;
    const auto is_match = [&](const std::string& glob) {
      return matches_op(glob, key.op) || matches_glob(glob, key.name);
    };
    if ((!request_.name || is_match(*request_.name)) && !(request_.ignore && is_match(*request_.ignore)))
      missing.add(key.op, key.name, unpaired.count);
  }
  return missing;
}

std::optional<Finding> Checker::last_difference() {
  if (run_.doubtful) return std::exchange(run_.doubtful, {});
  if (!run_.reference) return std::nullopt;
  for (const Gaps::Gap& gap : run_.reference->gaps()) {
    const Unpaired missing = missing_in(gap);
    // What was not checked may have been their partners.
    if (missing.count == 0 || (gap.extra.count == 0 && !unchecked().empty())) continue;
    const bool is_extra = gap.extra.count != 0;
    const auto known = run_.unpaired.find(gap.first_operation);
    Finding finding = known != run_.unpaired.end()
                          ? known->second
                          : Finding{.verdict = {.cause = Cause::Differs,
                                                .headline = is_extra ? "is not in the reference"
                                                                     : "is only in the reference"},
                                    .op = (is_extra ? gap.extra : missing).names.front()};
    finding.verdict.explanation = fmt::format(
        "here this run has {} with no partner, and the reference has {}", gap.extra.text(), missing.text());
    return finding;
  }
  return std::nullopt;
}

std::string Checker::end_run(int precision) {
  // A script's helpers are no runs of the model.
  std::optional<Finding> finding = run_.findings == 0 && run_.checked != 0 ? last_difference() : std::nullopt;
  if (!finding) return "";
  ++run_.findings;
  finding->is_past = true;
  finding->verdict.notes.emplace_back(
      "the program has ended, and no later pair has shown that this does no harm");
  return "\n" + finding_text(last_.emplace(std::move(*finding)), precision);
}

Finding Checker::finding_of(OpenOperation& operation, Verdict verdict, Whereabouts& where, Stop& stop,
                            Job& job) const {
  Finding finding = measure_finding(operation, std::move(verdict), stop.program.thread_id, job);
  finding.name = where.name();
  finding.index = request_.is_fast ? std::nullopt : std::optional(run_.seen);
  finding.native = native_frames(where.callers());
  if (stop.environment) finding.rank = rank_in(*stop.scope.memory, *stop.environment);
  finding.collectives_before = run_.collectives;
  return finding;
}

void Checker::report(Finding finding, Stop& stop) {
  const bool is_first = run_.findings++ == 0;
  const auto output = static_cast<std::int64_t>(finding.verdict.output.value_or(0));
  if (Timeline::Step* const step = finding.step ? run_.timeline.find(*finding.step, output) : nullptr)
    step->is_finding = true;
  // The table at the end says the rest.
  if (request_.never_stops && !is_first && finding.verdict.cause == Cause::Differs) return;
  if (finding.is_past)
    finding.verdict.notes.emplace_back(
        "only the next operation showed that this is no extra one, so the program is stopped after that");
  // The program may have left a line unfinished.
  stop.result.text += "\n" + finding_text(finding, static_cast<int>(stop.context.session.settings.precision));
  // A second finding at one stop leaves the names to the first.
  if (std::exchange(stop.result.stop, !request_.never_stops)) return;
  if (stop.result.stop) {
    publish_names(finding, stop);
    run_.timeline.named = finding.is_past ? std::nullopt : finding.step;
  }
  last_ = std::move(finding);
}

void Checker::publish_names(const Finding& finding, Stop& stop) const {
  StopNames names{stop.program.run_id, stop.context.debugger.process()->stop_number()};
  for (const auto& [prefix, tensors] : {std::pair{"out", &finding.outputs}, {"in", &finding.inputs}}) {
    for (std::size_t i = 0; i < tensors->size() && !finding.is_past; ++i) {
      const OpenedTensor& opened = (*tensors)[i].opened;
      names.tensors[tensor_name(prefix, i)] = {opened.tensor ? opened.tensor->type_name : "",
                                               opened.source.open};
    }
  }
  if (!names.tensors.empty()) {
    stop.result.text +=
        fmt::format("  try     tensor-stats @{}; continue finds the next; tensor-hunt --off ends the hunt\n",
                    finding.verdict.input || finding.outputs.empty()
                        ? tensor_name("in", finding.verdict.input.value_or(0))
                        : tensor_name("out", finding.verdict.output.value_or(0)));
  }
  stop.context.session.stop_names = std::move(names);
}

void Checker::skip(const std::string& op, const std::string& reason, Stop& stop) {
  if (run_.unchecked.add(reason, op))
    stop.say(fmt::format("{} is not checked, nor are others like it: {}", op, reason));
}

void Checker::add_blind_spot(const std::string& text, Stop& stop) {
  if (std::ranges::count(run_.blind_spots, text) != 0 || !run_.unchecked.add(text, "")) return;
  run_.blind_spots.push_back(text);
  stop.say(text);
}

Unchecked Checker::unchecked() const {
  Unchecked all = run_.unchecked;
  if (!run_.has_matched_name) all.add(run_.left_out);
  if (run_.reference && trace_ && missing_in(run_.reference->gaps().back()).count == 0) {
    const Unpaired& extra = run_.reference->gaps().back().extra;
    const std::string reason =
        fmt::format("the reference {} ends before them: it is cut short, or its run ended earlier",
                    shown_path(trace_->folder()));
    for (const std::string& name : extra.names) all.add(reason, name);
    all.add(reason, "", extra.count - std::ssize(extra.names));
  }
  return all;
}

std::string Checker::summary_text() const {
  constexpr std::size_t kMostRows = 60;
  std::vector<std::string> lines{fmt::format(
      "{}{} checked, with {}", request_.is_fast ? "each trap and " : "", counted(run_.checked, "operation"),
      run_.findings == 0 ? "no finding" : counted(run_.findings, "finding"))};
  if (run_.first_unstopped)
    lines.push_back("bad values do not stop a trace without --when, but " + *run_.first_unstopped);
  if (const std::int64_t count = run_.bad_values.unreported_count(); count != 0)
    lines.push_back(
        counted(count, "operation") +
        " passed on bad values that are no finding, such as a constant NaN, or what a new buffer holds");
  std::ranges::move(unchecked().lines(), std::back_inserter(lines));
  if (writer_)
    lines.push_back(
        fmt::format("{} recorded in {}", counted(writer_->count(), "output"), shown_path(writer_->folder())));
  std::string table;
  if (run_.reference && trace_) {
    const std::vector<ErrorRow>& rows = run_.reference->rows();
    lines.push_back(
        fmt::format("{} compared with {}, and {} differ; {} only in this run, and {} only in the reference",
                    counted(std::ssize(rows), "output"), shown_path(trace_->folder()),
                    std::ranges::count(rows, false, &ErrorRow::is_close), run_.reference->extra().text(),
                    run_.reference->missing().text()));
    if (!std::ranges::all_of(rows, &ErrorRow::is_identical)) {
      table = error_table(growth_of(rows, kMostRows));
      if (rows.size() > kMostRows)
        table += "  These are where the error reached a new height. tensor-hunt --table lists all.\n";
    }
  }
  std::string text;
  for (const std::string& line : lines) text += "  " + printable(line) + "\n";
  return text + table;
}

json::Json Checker::summary_json() const {
  json::Json object{{"checked", run_.checked},
                    {"findings", run_.findings},
                    {"unchecked", json::unchecked_json(unchecked())},
                    {"blind_spots", run_.blind_spots}};
  for (json::Json& group : object["unchecked"]) group["ops"] = group["names"].get<std::set<std::string>>();
  if (run_.reference) {
    const Unpaired extra = run_.reference->extra();
    const Unpaired missing = run_.reference->missing();
    object.update({{"only_in_run", extra.count},
                   {"only_in_reference", missing.count},
                   {"names_only_in_run", extra.names},
                   {"names_only_in_reference", missing.names}});
  }
  return object;
}

}  // namespace tensorloupe::hunt
