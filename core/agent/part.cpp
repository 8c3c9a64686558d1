#include "core/agent/part.h"

#include <unistd.h>

#include "core/target/local_tasks.h"

namespace tensorloupe::agent {

Part::Part(const Preload& preload, const hunt::AgentPlan& plan, hunt::Request request,
           const hunt::Finders& finders)
    : preload_(preload),
      plan_(plan),
      finders_(finders),
      request_(std::move(request)),
      number_(preload.channel->parts++),
      counter_(preload.channel->checked[number_ % preload.channel->checked.size()].value),
      report_(request_, request_.against
                            ? std::make_shared<const Trace>(*request_.against, std::nullopt, job_)
                            : nullptr),
      judge_(request_, report_.timeline.reference.get(), report_.begin_run(), report_, job_) {
  report_.keeps_timeline = false;
  report_.tell_suspect = [this](std::int64_t number, hunt::Finding finding) {
    finding.trail.emplace();
    if (finding.copies)
      finding.note = "its process was ended before the case could be saved; add --immediate";
    send_finding("suspect", finding, {{"suspect", number}});
  };
  report_.start();
  if (judge_.is_tracing()) send("armed", "");
}

void Part::count_healthy(std::int64_t operations) {
  judge_.count_healthy(operations);
  counted_ += operations;
}

void Part::send(std::string_view event, const std::string& text, const json::Json& more) {
  const hunt::Summary summary = judge_.summary();
  json::Json line{{"event", event},
                  {"text", text},
                  {"hunt", {{"found", false}}},
                  {"part", number_},
                  {"pid", getpid()},
                  {"program", Path(preload_.program).filename()},
                  {"unreported", summary.unreported},
                  {"is_tracing", judge_.is_tracing()},
                  {"trace_text", report_.trace_text(summary, false)}};
  line.update(more);
  line["hunt"].update(hunt::summary_json(summary));
  line["hunt"].update(
      {{"watching", finders_.subjects()}, {"stops", 0}, {"engine", "agent"}, {"pid", getpid()}});
  preload_.append(hunt::Record::Event, json::text(line).c_str());
}

void Part::send_finding(std::string_view event, const hunt::Finding& finding, json::Json more) {
  more.update({{"hunt", finding_json(finding, request_)}, {"title", finding_title(finding, request_)}});
  send(event, finding_text(finding, request_, plan_.precision), more);
}

bool Part::send_messages() {
  using AtFinding = hunt::AgentPlan::AtFinding;
  constexpr std::size_t kMostCopies = 8;
  if (const std::int64_t more = judge_.checked_count() - counted_; more != 0) counter_ += more;
  counted_ = judge_.checked_count();
  if (request_.name && judge_.has_matched_name()) preload_.channel->has_matched_name = true;
  bool stops = false;
  for (const auto& message : report_.take_messages()) {
    if (const auto* const note = std::get_if<std::string>(&message)) {
      send("note", *note);
      continue;
    }
    const auto& finding = std::get<hunt::Finding>(message);
    json::Json more = json::Json::object();
    const bool is_live =
        plan_.at_finding != AtFinding::GoOn && finding.delay != hunt::Finding::Delay::EndOfRun;
    if (is_live && (plan_.at_finding == AtFinding::Stop || plan_.at_finding == AtFinding::AwaitDebugger)) {
      if (copies_.size() == kMostCopies) copies_.pop_front();
      more.update({{"stopped_thread", own_thread_id()},
                   {"advice", advice_text(finding)},
                   {"tensors", describe_tensors(finding, copies_.emplace_back(), job_)}});
      if (users_level) more["users_level"] = *users_level;
    }
    send_finding("finding", finding, std::move(more));
    stops = stops || is_live;
  }
  if (judge_.has_had_suspect()) {
    const hunt::Suspect* const oldest = judge_.oldest_suspect();
    preload_.channel->suspect_of(number_) = oldest == nullptr ? 0 : oldest->number;
  }
  users_level.reset();
  return stops;
}

void Part::send_summary() {
  if (std::exchange(has_summary_, true)) return;
  judge_.finish();
  send_messages();
  send("summary", "");
}

}  // namespace tensorloupe::agent
