#include "core/hunt/report/report.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "core/base/text.h"
#include "core/hunt/engines/trap_judge.h"
#include "core/hunt/report/error_table.h"
#include "core/hunt/report/growth_report.h"
#include "core/hunt/report/saved_case.h"
#include "core/hunt/report/verify_report.h"
#include "core/trace/ports.h"

namespace tensorloupe::hunt {
namespace {

// "discarded 3 times, by aten::where: aten::log at modeling_t5.py:231, from train.py:4"
void add_dismissed_lines(std::string_view verb, std::vector<Dismissed> places,
                         std::vector<std::string>& lines) {
  constexpr std::size_t kMostLines = 5;
  std::ranges::stable_sort(places, std::greater(), &Dismissed::count);
  for (const Dismissed& place : std::span(places).first(std::min(places.size(), kMostLines))) {
    lines.push_back(fmt::format(
        "{} {}{}: {}{}{}", verb, place.count == 1 ? "once" : fmt::format("{} times", place.count),
        place.by.empty() ? "" : ", by " + place.by, place.is_backward ? "in the backward pass, " : "",
        operation_text(place.id()), place.frames.size() > 1 ? ", from " + place.frames.back().place() : ""));
  }
  if (places.size() > kMostLines)
    lines.push_back(fmt::format("{} at {}, which --json lists", verb,
                                counted(std::ssize(places) - kMostLines, "more place")));
}

json::Json dismissed_json(const std::vector<Dismissed>& places) {
  json::Json list = json::Json::array();
  for (const Dismissed& place : places) {
    list.push_back({{"op", place.op},
                    {"name", place.name},
                    {"python", frames_json(place.frames)},
                    {"backward", place.is_backward},
                    {"count", place.count},
                    {"by", place.by}});
  }
  return list;
}

}  // namespace

void add_dismissed_in(const json::Json& list, std::vector<Dismissed>& all) {
  for (const json::Json& place : list) {
    add_dismissed(all, {place.at("op"), place.at("name"), frames_in(place.at("python")), place.at("backward"),
                        place.at("count"), place.at("by")});
  }
}

Report::Report(const Request& request, std::shared_ptr<const Trace> reference)
    : timeline{.reference = std::move(reference)}, request_(request) {
  if (!request.to) return;
  if (timeline.reference) timeline.reference->refuse_to_overwrite(absolute_path(*request.to));
  writer_.emplace(absolute_path(*request.to), request.force);
}

void Report::start() {
  if (writer_ && !writer_->has_started()) writer_->start();
}

std::int64_t Report::begin_run() {
  timeline = {.reference = timeline.reference};
  has_finding_ = false;
  return recorded_run_ + 1;
}

// Null if it is not among the steps.
Timeline::Step* Report::find_step(std::int64_t index, std::int64_t output) {
  for (Timeline::Step& step : std::views::reverse(timeline.steps)) {
    if (step.index < index) break;
    if (step.index == index && step.output == output) return &step;
  }
  return nullptr;
}

void Report::on_step(Step step) {
  constexpr std::size_t kMostSteps = 10'000;
  timeline.steps.push_back({std::move(step)});
  if (timeline.steps.size() <= kMostSteps) return;
  timeline.steps.pop_front();
  ++timeline.dropped;
}

void Report::on_record(const EventPlace& place, const std::string& record, const TensorView& values,
                       Job& job) {
  recorded_run_ = place.run;
  if (writer_) writer_->write(record, request_.with_values ? &values : nullptr, job);
  if (Timeline::Step* const step = find_step(place.hit, place.output.value_or(0))) {
    if (step->name.empty()) step->name = place.line;
    if (writer_ && request_.with_values) step->values = writer_->latest_values();
  }
}

void Report::on_pair(const ErrorRow& row) {
  if (Timeline::Step* const step = find_step(row.index, row.output)) step->error = row;
}

void Report::on_finding(Finding finding) {
  const auto output = static_cast<std::int64_t>(finding.verdict.output.value_or(0));
  if (Timeline::Step* const step = finding.row ? find_step(*finding.row, output) : nullptr)
    step->is_finding = true;
  // The table at the end says the rest.
  if (std::exchange(has_finding_, true) && request_.never_stops &&
      std::holds_alternative<Verdict::Differs>(finding.verdict.cause))
    return;
  if (finding.copies) save_case(finding, request_);
  messages_.emplace_back(std::move(finding));
}

void Report::on_unchecked(const std::string& op, const std::string& reason) {
  on_note(op.empty() ? reason : fmt::format("{} is not checked, nor are others like it: {}", op, reason));
}

void Report::on_note(const std::string& note) {
  messages_.emplace_back(printable("tensor-hunt: " + note) + "\n");
}

std::string counts_text(const Summary& summary, const Request& request, std::int64_t processes) {
  const bool has_traps = request.is_fast && std::ranges::count(summary.blind_spots, kNoTraps) == 0;
  std::vector<std::string> lines{fmt::format(
      "{}{} checked{}, with {}", has_traps ? "each trap and " : "", counted(summary.checked, "operation"),
      processes > 1 ? fmt::format(" in {} processes", processes) : "",
      summary.findings == 0 ? "no finding" : counted(summary.findings, "finding"))};
  if (summary.verification)
    std::ranges::move(record_lines(*summary.verification, request), std::back_inserter(lines));
  if (summary.unreported != 0)
    lines.push_back(
        counted(summary.unreported, "operation") +
        " passed on bad values that are no finding, such as a constant NaN, or what a new buffer holds");
  add_dismissed_lines("discarded", summary.discarded, lines);
  add_dismissed_lines("ignored", summary.ignored, lines);
  std::ranges::move(summary.unchecked.lines(), std::back_inserter(lines));
  if (has_traps) lines.emplace_back(kFastLimits);
  return join(mapped(lines, printable), "\n  ") + "\n" +
         (summary.verification && request.never_stops ? record_table(*summary.verification) : "");
}

std::string Report::trace_text(const Summary& summary, bool has_prompt) const {
  constexpr std::size_t kMostRows = 60;
  std::vector<std::string> lines;
  if (const auto& first = summary.first_tolerated)
    lines.push_back(fmt::format("bad values do not stop a trace without --when, but operation {}, {}, {}",
                                first->index, operation_text(first->operation),
                                wording_of({first->verdict}, request_).headline));
  if (writer_)
    lines.push_back(
        fmt::format("{} recorded in {}", counted(writer_->count(), "output"), shown_path(writer_->folder())));
  std::string table;
  if (summary.against) {
    const auto& [rows, extra, missing, unshared, is_unpermuted] = *summary.against;
    lines.push_back(fmt::format(
        "{} compared with {}, and {} differ; {} only in this run, and {} only in the reference",
        counted(std::ssize(rows), "output"), shown_path(timeline.reference->folder()),
        std::ranges::count(rows, false, &ErrorRow::is_close), unpaired_text(extra), unpaired_text(missing)));
    if (is_unpermuted) lines.emplace_back(kUnpermuted);
    if (unshared != 0) lines.push_back(unshared_text(unshared));
    if (!std::ranges::all_of(rows, &ErrorRow::is_identical)) {
      table = error_table(growth_of(rows, kMostRows));
      if (rows.size() > kMostRows)
        table += fmt::format("  These are where the error reached a new height.{}\n",
                             has_prompt ? " tensor-hunt --table lists all." : "");
    }
  }
  std::string text;
  for (const std::string& line : lines) text += "  " + printable(line) + "\n";
  return text + table + ranges_text(summary.ranges);
}

json::Json unchecked_operations_json(const Unchecked& unchecked) {
  json::Json groups = json::unchecked_json(unchecked);
  for (json::Json& group : groups) group["ops"] = group["names"].get<std::set<std::string>>();
  return groups;
}

json::Json summary_json(const Summary& summary) {
  json::Json object{{"checked", summary.checked},
                    {"findings", summary.findings},
                    {"unchecked", unchecked_operations_json(summary.unchecked)},
                    {"blind_spots", summary.blind_spots},
                    {"discarded", dismissed_json(summary.discarded)},
                    {"ignored", dismissed_json(summary.ignored)}};
  if (!summary.ranges.empty()) object["ranges"] = ranges_json(summary.ranges);
  if (summary.verification) object["verification"] = record_json(*summary.verification);
  if (const auto& against = summary.against) {
    object.update({{"only_in_run", against->extra.count},
                   {"only_in_reference", against->missing.count},
                   {"names_only_in_run", against->extra.names},
                   {"names_only_in_reference", against->missing.names}});
  }
  return object;
}

}  // namespace tensorloupe::hunt
