#include "core/hunt/engines/agent_run.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/hunt/engines/children.h"
#include "core/hunt/engines/finders.h"
#include "core/hunt/report/ranks.h"
#include "core/hunt/report/report.h"
#include "core/hunt/report/verify_report.h"
#include "core/io/sink.h"
#include "core/target/local_files.h"

namespace tensorloupe::hunt {
namespace {

constexpr const char* kPreloadName = "libtensorloupe-preload.so";
constexpr const char* kAgentName = "libtensorloupe-agent.so";

Path path_for_others(const Descriptor& file) {
  return folder_of_descriptors() / std::to_string(file.number());
}

void fill(AgentChannel::Text& field, std::string_view text) {
  if (text.size() + 1 >= field.size())
    throw Error(ErrorKind::Limit, "the hunt's paths and patterns are too long together", "shorten them");
  std::ranges::copy(text, field.begin());
}

}  // namespace

bool AgentRun::is_available(const Path& folder) {
  std::error_code ignored;
  return std::filesystem::exists(folder / kPreloadName, ignored) && !folder_of_descriptors().empty();
}

AgentRun::AgentRun(const Path& folder, AgentPlan plan)
    : plan_(std::move(plan)), file_(unnamed_file()), channel_path_(path_for_others(file_)) {
  // A full disk must show now, and not as a SIGBUS in the program.
  const std::vector<char> zeros(sizeof(AgentChannel));
  if (write(file_.number(), zeros.data(), zeros.size()) != std::ssize(zeros))
    throw file_error("write", "a temporary file", ENOSPC);
  map_channel();
  plan_.hunt_pid = getpid();
  Path preload = folder / kPreloadName;
  if (preload.string().find_first_of(" :$") != std::string::npos)
    preload = path_for_others(preload_ = Descriptor::for_reading(preload));
  fill(channel_->preload_path, preload.string());
  fill(channel_->agent_path, (folder / kAgentName).string());
  channel_->wants_all = plan_.request.is_fast;
  fill(channel_->marks, join(Finders().marks(), std::string(1, '\0')));
  fill(channel_->plan, plan_text(plan_));
  channel_->magic = AgentChannel::kMagic;
}

AgentRun::AgentRun(const Path& channel_path)
    : file_(open(channel_path.c_str(), O_RDWR | O_CLOEXEC)), channel_path_(channel_path) {
  if (!file_.is_open()) throw file_error("open", channel_path, errno);
  std::uint64_t magic = 0;
  if (file_.read_at(0, std::as_writable_bytes(std::span(&magic, 1))) < 0 || magic != AgentChannel::kMagic)
    throw Error(ErrorKind::BadFile, channel_path.string() + " belongs to no hunt", "");
  map_channel();
  plan_ = parse_plan(channel_->plan.data());
}

void AgentRun::map_channel() {
  void* const start = mmap(nullptr, sizeof *channel_, PROT_READ | PROT_WRITE, MAP_SHARED, file_.number(), 0);
  if (start == MAP_FAILED) throw file_error("map", channel_path_, errno);
  channel_ = static_cast<AgentChannel*>(start);
}

AgentRun::~AgentRun() {
  switch_off();
  munmap(channel_, sizeof *channel_);
}

AgentRun::Variables AgentRun::variables(
    const std::function<std::optional<std::string>(const std::string&)>& value_of) const {
  Variables all{{kAgentVariable, channel_path_.string()}};
  for (const auto& [name, ours] :
       {std::pair{"LD_PRELOAD", preload_path().string()}, {"ASAN_OPTIONS", kAsanOption}}) {
    const std::string before = value_of(name).value_or("");
    all[name] = before.find(ours) != std::string::npos
                    ? before
                    : fmt::format("{}{}{}", before, before.empty() ? "" : ":", ours);
  }
  return all;
}

void AgentRun::restart() {
  poll();
  heard_ = {.bytes = heard_.bytes};
  channel_->has_lost_process = channel_->has_matched_name = false;
  for (auto& pid : channel_->starting) pid = 0;
  for (auto& claim : channel_->has_tracer) claim = false;
  for (auto& counter : channel_->checked) counter.value = 0;
  for (auto& number : channel_->suspects) number = 0;
}

void AgentRun::on_program(const std::string& path, bool is_closed, std::vector<json::Json>& lines) {
  if (!heard_.programs.insert(path).second) return;
  const std::string name = Path(path).filename();
  if (runs_others_elsewhere(name))
    add_unchecked("what it starts elsewhere is not followed; put `tensorloupe hunt --` before that", name);
  if (is_helper(path)) return;
  if (!std::exchange(heard_.has_run_more_than_tools, true))
    lines.push_back({{"event", "armed"}, {"text", ""}, {"hunt", state()}});
  if (is_closed) {
    add_unchecked(
        "the agent cannot enter a program that is static, setuid or for another CPU; put "
        "`tensorloupe hunt --` before it",
        name);
  } else if (!plan_.request.is_fast && !name.starts_with("python")) {
    heard_.unknown_programs.insert(name);
  }
}

void AgentRun::on_event(json::Json line, std::vector<json::Json>& lines) {
  const std::string event = line.at("event");
  const json::Json& hunt = line.at("hunt");
  for (const std::string subject : hunt.at("watching")) heard_.subjects.insert(subject);
  if (!hunt.at("watching").empty()) heard_.unknown_programs.erase(line.at("program"));
  if (event == "suspect") return void(heard_.suspects[line.at("part")][line.at("suspect")] = line);
  if (event == "summary") heard_.suspects.erase(line.at("part").get<std::int64_t>());
  if (event == "finding" && hunt.at("cause") != "input") heard_.has_own_finding = true;
  if (event == "error")
    add_unchecked("the agent has failed, and has checked nothing since", line.at("program"));
  if (event == "summary" && hunt.at("checked") != 0) ++heard_.processes;
  const bool has_more = hunt.at("findings") != 0 || !hunt.at("unchecked").empty() ||
                        line.at("unreported") != 0 || line.at("is_tracing") ||
                        !hunt.at("discarded").empty() || !hunt.at("ignored").empty() ||
                        hunt.contains("ranges") || hunt.contains("verification");
  if (has_more) heard_.parts[line.at("part")] = line;
  if (!has_more) heard_.parts.erase(line.at("part").get<std::int64_t>());
  // Each worker would say the same.
  const bool is_repeated =
      event == "note" && !line.contains("stopped_thread") && !heard_.notes.insert(line.at("text")).second;
  if (event != "summary" && event != "armed" && !is_repeated) lines.push_back(std::move(line));
}

std::vector<json::Json> AgentRun::poll() {
  std::string text(std::max<std::int64_t>(lseek(file_.number(), 0, SEEK_END) - heard_.bytes, 0), '\0');
  text.resize(
      std::max<std::int64_t>(file_.read_at(heard_.bytes, std::as_writable_bytes(std::span(text))), 0));
  std::vector<json::Json> lines;
  for (std::size_t start = 0, end = 0; (end = text.find('\0', start)) != std::string::npos; start = end + 1) {
    heard_.bytes += static_cast<std::int64_t>(end + 1 - start);
    const auto kind = static_cast<Record>(text[start]);
    const std::string rest = start == end ? "" : text.substr(start + 1, end - start - 1);
    if (kind == Record::Started || kind == Record::Closed) {
      on_program(rest, kind == Record::Closed, lines);
    } else if (kind == Record::Failed) {
      add_unchecked("the agent could not follow a process", rest);
    } else if (json::Json line = json::Json::parse(rest, nullptr, false); line.is_object()) {
      on_event(std::move(line), lines);
    } else {
      channel_->has_lost_process = true;
    }
  }
  return lines;
}

std::vector<json::Json> AgentRun::finish() {
  std::vector<json::Json> findings;
  for (const auto& [part, lines] : heard_.suspects) {
    const std::int64_t number = channel_->suspect_of(part);
    // After a finding, the others have had no chance to be cleared. But a bad input may have been one of
    // them, as from a data loader.
    if (number == 0 || (heard_.has_own_finding && !plan_.request.never_stops)) continue;
    if (const auto found = lines.find(number); found != lines.end()) {
      findings.push_back(found->second);
      findings.back()["event"] = "finding";
      ++heard_.late_findings;
    } else {
      add_unchecked(kSuspectNotCleared, lines.begin()->second.at("program"));
    }
  }
  const bool has_findings = summary().findings != 0;  // Then we may have killed one on its way.
  for (const auto& pid : channel_->starting) {
    if (pid != 0 && !has_findings) channel_->has_lost_process = true;
  }
  if (channel_->waiting != 0 && !has_findings)
    add_unchecked("a process has ended before the results of its last operations were read from its device",
                  "a device's operations");
  for (const auto& [number, line] : heard_.parts) {
    if (line.at("is_tracing") && plan_.request.against && line.at("event") != "summary" &&
        line.at("hunt").at("findings") == 0)
      add_unchecked("it was ended before its last outputs were compared", line.at("program"));
  }
  return findings;
}

std::int64_t AgentRun::checked() const {
  std::int64_t sum = 0;
  for (const auto& counter : channel_->checked) sum += counter.value;
  return sum;
}

Summary AgentRun::summary() const {
  Summary all{.checked = checked(), .findings = heard_.late_findings, .unchecked = heard_.unchecked};
  for (const std::string& name : heard_.unknown_programs) all.unchecked.add(kUnknownProgram, name);
  if (channel_->has_lost_process)
    all.unchecked.add("a process has lost its way to the hunt, as under another user or in a container", "");
  if (plan_.request.verifies_every != 0) all.verification.emplace();
  const std::string unmatched = unmatched_name_reason(plan_.request);
  for (const auto& [number, line] : heard_.parts) {
    const json::Json& hunt = line.at("hunt");
    all.findings += hunt.at("findings").get<std::int64_t>();
    all.unreported += line.at("unreported").get<std::int64_t>();
    add_dismissed_in(hunt.at("discarded"), all.discarded);
    add_dismissed_in(hunt.at("ignored"), all.ignored);
    if (all.verification) all.verification->merge(record_in(hunt.at("verification")));
    json::Json groups = json::Json::array();
    std::ranges::copy_if(hunt.at("unchecked"), std::back_inserter(groups), [&](const json::Json& group) {
      const std::string reason = group.at("reason");
      return !(reason == unmatched && channel_->has_matched_name) &&
             std::ranges::count(all.blind_spots, reason) == 0;
    });
    all.unchecked.add(unchecked_in(groups));
    for (const std::string spot : hunt.at("blind_spots")) {
      if (std::ranges::count(all.blind_spots, spot) == 0) all.blind_spots.push_back(spot);
    }
  }
  // Its processes may have been ended before their summaries.
  if (plan_.request.name && !channel_->has_matched_name && all.checked != 0 &&
      std::ranges::count(all.unchecked.groups(), unmatched, &Unchecked::Group::reason) == 0)
    all.unchecked.add(unmatched, "", all.checked);
  return all;
}

json::Json AgentRun::state() const {
  json::Json object{{"found", false}};
  object.update(summary_json(summary()));
  for (const auto& [number, line] : heard_.parts) {
    for (const auto& [key, value] : line.at("hunt").items()) {
      if (key == "ranges") std::ranges::copy(value, std::back_inserter(object[key]));
      if (key.find("only_in_") == std::string::npos) continue;
      json::Json& sum = object[key];
      if (value.is_number()) sum = value.get<std::int64_t>() + (sum.is_null() ? 0 : sum.get<std::int64_t>());
      if (value.is_array() && sum.empty()) sum = value;
    }
  }
  object.update({{"watching", heard_.subjects}, {"stops", 0}, {"engine", "agent"}});
  return object;
}

std::string AgentRun::summary_text() const {
  std::string text = counts_text(summary(), plan_.request, heard_.processes);
  for (const auto& [number, line] : heard_.parts) text += line.at("trace_text").get<std::string>();
  return text;
}

}  // namespace tensorloupe::hunt
