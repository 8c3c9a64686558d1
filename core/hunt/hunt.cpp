#include "core/hunt/hunt.h"

#include <fmt/core.h>

#include "core/base/text.h"
#include "core/hunt/report/ranks.h"
#include "core/hunt/report/saved_case.h"
#include "core/trace/ports.h"

namespace tensorloupe::hunt {
namespace {

constexpr const char* kNothingKnown =
    "no library whose operations are known has been loaded, so nothing is checked; --fast works on any code";

void require_huntable(const Program& program, const Request& request, Debugger& debugger) {
  if (debugger.process() == nullptr || (program.state == Program::State::Stopped && !program.is_live))
    throw Error(ErrorKind::NoProcess, "a hunt needs a program that runs",
                "in a core file, tensor-list --bad shows what is bad");
  if (program.state == Program::State::Running)
    throw Error(ErrorKind::NoProcess, "the process is running", "interrupt it first");
  if (program.state == Program::State::Stopped && request.verifies_every != 0)
    throw Error(ErrorKind::Unsupported, "--verify needs the agent, which enters a program as it starts",
                "kill the program, give this command, and run it again");
  if (program.state == Program::State::Stopped && !CallingConvention::of(debugger) &&
      !(request.is_fast && FloatTraps::are_supported(debugger)))
    throw Error(ErrorKind::Unsupported, "a hunt needs a program for x86-64 or aarch64",
                "use tensor-break on its functions");
}

StopNames& new_stop_names(const Program& program, Context& context) {
  return context.session.stop_names.emplace(
      StopNames{program.run_id, context.debugger.process()->stop_number()});
}

}  // namespace

Hunt* Hunt::of(const Probes& probes) { return dynamic_cast<Hunt*>(probes.find(kCommand, 0)); }

Hunt::Hunt(Request request, Job& job)
    : request_(std::move(request)),
      report_(request_, request_.against ? std::make_shared<const Trace>(absolute_path(*request_.against),
                                                                         std::nullopt, job)
                                         : nullptr) {
  if (const auto& reference = report_.timeline.reference; reference && reference->size() != 0) {
    if (request_.records_modules && !is_module(reference->at(0)))
      throw Error(ErrorKind::Usage,
                  shown_path(reference->folder()) + " is a trace of operations, and not of modules",
                  "record it with --modules, or leave that out here");
    request_.records_modules = is_module(reference->at(0));
  }
  // The other ranks of a job may have begun.
  if (request_.save_case && !own_rank()) require_no_case(absolute_path(*request_.save_case));
  request_.with_values = request_.with_values || request_.records_modules;
  begin_run(job);
}

void Hunt::begin_run(Job& job) {
  judge_ =
      std::make_unique<Judge>(request_, report_.timeline.reference.get(), report_.begin_run(), report_, job);
  last_.reset();
}

std::string Hunt::arm(Request request, Probes& probes, Context& context) {
  Debugger& debugger = context.debugger;
  const Program program = debugger.program();
  require_huntable(program, request, debugger);
  Job job = context.job();
  const std::optional<std::string> log = request.log;
  std::unique_ptr<PromptAgent> joined =
      request.agent ? std::make_unique<PromptAgent>(*request.agent) : nullptr;
  if (joined) {
    const Request& theirs = joined->run.plan().request;
    request = {theirs.when, theirs.name, theirs.ignore, theirs.is_fast};
    request.verifies_every = theirs.verifies_every;
  }
  auto made = std::make_unique<Hunt>(std::move(request), job);
  Hunt& hunt = *made;
  if (log) hunt.log_.emplace(absolute_path(*log));
  const bool may_use_agent =
      (hunt.request_.is_fast || hunt.request_.verifies_every != 0) && program.state == Program::State::Absent;
  if (!may_use_agent) hunt.report_.start();
  if (Hunt* const before = of(probes)) {
    before->disarm(context);
    // It may be stopped at a trap, whose signal must still be swallowed.
    if (before->request_.is_fast && before->is_running_) debugger.process()->pass_signal(false);
    debugger.breakpoints().remove(before->id);
    probes.remove(before->id);
  }
  std::string text = probes.add(kCommand, std::move(made), [&](ProbeId id) {
    if (hunt.request_.is_fast) debugger.process()->subscribe_to_signals(id);
    debugger.process()->subscribe(id);
    return Breakpoints::Placed{0, false};
  });
  if (may_use_agent) hunt.agent_ = PromptAgent::offer(hunt.request_, context);
  if (joined) {
    hunt.agent_ = std::move(joined);
    hunt.launch_id_ = program.launch_id;
    hunt.is_in_agent_ = hunt.is_running_ = true;
  }
  if (hunt.request_.is_fast) text += fmt::format("note: {}\n", kFastLimits);
  hunt.log("armed", text);
  if (program.state != Program::State::Stopped) return text;
  text += hunt.on_notice(Notice::CodeLoaded, program, context).text;
  if (!hunt.subjects_.empty()) hunt.judge_->lose_steps();
  if (hunt.subjects_.empty() && !hunt.request_.is_fast && !hunt.agent_)
    text += "note: no library whose operations are known is loaded yet; --fast works on any code\n";
  return text;
}

void Hunt::log(std::string_view event, const std::string& text, const json::Json& more) {
  if (!log_) return;
  json::Json line{{"event", event}, {"text", text}, {"hunt", state_json()}};
  line.update(more);
  log_->write(json::text(line) + "\n");
}

void Hunt::log_summary() {
  log("summary", summary_text(), {{"message", "tensor-hunt: " + summary_lines(false)}});
}

HitResult Hunt::reporting(const Program& program, Context& context, const std::function<HitResult()>& work) {
  HitResult result;
  report_.take_messages();  // A summary or an error has spoken for them.
  try {
    result = work();
  } catch (const Error& error) {
    log("error", error.what());
    throw;
  }
  bool has_names = false;
  for (const auto& message : report_.take_messages()) {
    if (const auto* const note = std::get_if<std::string>(&message)) {
      log("note", *note);
      result.text += *note;
      continue;
    }
    const auto& finding = std::get<Finding>(message);
    const std::string text =
        finding_text(finding, request_, static_cast<int>(context.session.settings.precision));
    // The program may have left a line unfinished.
    std::string shown = "\n" + text;
    // A second finding at one stop leaves the names to the first.
    if (!has_names) last_ = finding;
    if (!request_.never_stops && finding.delay != Finding::Delay::EndOfRun &&
        !std::exchange(has_names, true)) {
      report_.timeline.named = finding.delay == Finding::Delay::None ? finding.row : std::nullopt;
      StopNames& names = new_stop_names(program, context);
      for (const auto& [name, opened] : named_tensors(finding))
        names.tensors[name] = {opened->tensor ? opened->tensor->type_name : "", opened->source.open};
      shown += advice_text(finding);
    }
    log("finding", shown, {{"message", text}, {"title", finding_title(finding, request_)}});
    result.text += shown;
  }
  result.stop = result.stop || has_names;
  return result;
}

HitResult Hunt::report_agents(const std::vector<json::Json>& lines, const Program& program,
                              Context& context) {
  HitResult result;
  for (const json::Json& line : lines) {
    const std::string event = line.at("event");
    const std::string text = line.at("text");
    const bool stops = is_reason_to_stop(line, program);
    if (event == "note" || event == "error") {
      log(event, text);
      result.text += event == "note" ? text : printable("tensor-hunt: " + text) + "\n";
    } else if (event == "finding") {
      std::string shown = "\n" + text;
      if (!result.stop) last_of_agent_ = line;
      if (stops && !result.stop) {
        StopNames& names = new_stop_names(program, context);
        for (const auto& [name, described] : line.at("tensors").items())
          names.tensors[name] = {described.value("type", ""), std::bind_front(open_described, described)};
        if (line.contains("users_level")) shown += locals_text(line.at("users_level"), context);
        shown += line.at("advice").get<std::string>();
      }
      log(event, shown, {{"message", text}, {"title", line.at("title")}});
      result.text += shown;
    }
    result.stop = result.stop || stops;
  }
  return result;
}

std::string Hunt::disarm(Context& context) {
  if (!is_armed_) return "tensor-hunt: it is off already\n";
  const bool has_ended = launch_id_ && !is_running_;
  const std::string text = switch_off(context);
  if (!has_ended) log_summary();
  return text;
}

void Hunt::count_pauses() {
  for (const auto& [run, process] : processes_) {
    if (FloatTraps* const traps = process->traps()) traps->control().count_pauses();
  }
}

std::string Hunt::switch_off(Context& context) {
  is_armed_ = false;
  Debugger& debugger = context.debugger;
  const Program program = debugger.program();
  if (program.state == Program::State::Running) {
    is_armed_ = true;
    throw Error(ErrorKind::NoProcess, "the process is running", "interrupt it first");
  }
  debugger.process()->clear_hidden(id);
  if (judge_->oldest_suspect() != nullptr && judge_->finding_count() == 0)
    judge_->add_blind_spot(kSuspectNotCleared);
  const bool has_live_agent = is_in_agent_ && is_running_ && program.state == Program::State::Stopped;
  if (agent_) agent_->withdraw(debugger, has_live_agent);
  // A thread may still trap once.
  if (has_live_agent)
    return "tensor-hunt: off; the agent stays in the program, and does nothing\n" + summary_text();
  const auto found = processes_.find(program.run_id);
  FloatTraps* const traps = found == processes_.end() ? nullptr : found->second->traps();
  if (traps == nullptr) {
    debugger.breakpoints().remove(id);
    processes_.clear();
    return "tensor-hunt: off\n" + summary_text();
  }
  count_pauses();
  traps->restore(debugger);
  return "tensor-hunt: off, and the traps are masked again; one that is under way is still swallowed\n" +
         summary_text();
}

std::string Hunt::status() const {
  if (!is_armed_) return "off";
  std::string text = request_.is_fast ? "armed, with the CPU's traps" : "armed";
  if (request_.to) text += "; it records each operation in " + *request_.to;
  std::vector<std::string> wanted;
  if (request_.against) wanted.push_back("differs from " + *request_.against);
  if (request_.when) wanted.push_back("makes a value that matches " + request_.when->text);
  if (wanted.empty() && !request_.to) wanted.emplace_back("makes a NaN or an infinity");
  if (request_.verifies_every != 0) wanted.emplace_back("computes wrong numbers");
  if (!wanted.empty())
    text += fmt::format("; it {} operation that {}",
                        request_.never_stops ? "reports, and does not stop at, an" : "stops at the first",
                        join(wanted, " or "));
  if (request_.name) text += ", named " + *request_.name;
  if (!request_.ignore.empty()) text += ", but for " + join(request_.ignore, " and ");
  if (request_.follows) text += ", once that value does harm";
  return text;
}

// Each launch has one engine or the other.
void Hunt::note_launch(const Program& program, Context& context) {
  const auto before = std::exchange(launch_id_, program.launch_id);
  if (before == launch_id_) return;
  if (before) {
    context.debugger.process()->clear_hidden(id);
    processes_.clear();
    subjects_.clear();
    stops_ = 0;
    last_of_agent_.reset();
    Job job = context.job();
    begin_run(job);
  }
  is_running_ = true;
  is_in_agent_ = agent_ && agent_->is_in(program);
  if (is_in_agent_) return agent_->run.restart();
  report_.start();
  if (agent_) judge_->note("the agent cannot enter this program, so breakpoints follow it");
}

// A child that the debugger follows has its parent's breakpoints, and may be at one before any notice.
FollowedProcess& Hunt::followed(const Program& program, Context& context) {
  pid_ = program.local_pid;
  std::unique_ptr<FollowedProcess>& process = processes_[program.run_id];
  if (!process) {
    process = std::make_unique<FollowedProcess>(id, *judge_);
    process->update_code(program, context);
  }
  return *process;
}

void Hunt::on_code_loaded(const Program& program, Context& context) {
  if (const auto known = processes_.find(program.run_id);
      known != processes_.end() && !known->second->has_program(context.debugger.process()->modules())) {
    context.debugger.process()->clear_hidden(id);
    processes_.erase(known);
  }
  const bool is_new = !processes_.contains(program.run_id);
  FollowedProcess& process = followed(program, context);
  if (!is_new) process.update_code(program, context);
  subjects_.insert(process.subjects().begin(), process.subjects().end());
}

HitResult Hunt::on_hit(const Program& program, bool /*is_return*/, Context& context) {
  if (!is_armed_) return {};
  return reporting(program, context, [&] {
    note_launch(program, context);
    ++stops_;
    return is_in_agent_ ? report_agents(agent_->take_lines(program), program, context)
                        : followed(program, context).on_hit(program, context);
  });
}

HitResult Hunt::on_detach(const Program& program, Context& context) {
  if (is_in_agent_) return {false, is_armed_ ? disarm(context) : ""};
  const auto found = processes_.find(program.run_id);
  FloatTraps* const traps = found == processes_.end() ? nullptr : found->second->traps();
  if (traps == nullptr) return {};
  const std::string text = is_armed_ ? disarm(context) : "";
  const std::uint64_t stop = context.debugger.process()->stop_number();
  if (!traps->may_come_back(context.debugger) || std::exchange(refused_stop_, stop) == stop)
    return {false, text};
  log("detach_refused", "");
  return {true, text +
                    "tensor-hunt: a thread is in code that may switch its traps on again, which would end "
                    "the program; continue for a moment first, or detach again\n"};
}

HitResult Hunt::on_end(const Program& program, Context& context) {
  count_pauses();
  const bool has_run = std::exchange(is_running_, false);
  processes_.clear();
  if (!is_armed_) context.debugger.breakpoints().remove(id);
  if (!is_armed_ || !has_run) return {};
  HitResult result = reporting(program, context, [&] {
    if (!is_in_agent_) return judge_->finish(), HitResult{};
    std::vector<json::Json> lines = agent_->take_lines({});
    std::ranges::move(agent_->run.finish(), std::back_inserter(lines));
    return report_agents(lines, {}, context);
  });
  log_summary();
  result.text += "tensor-hunt: this run is over\n" + summary_text();
  return result;
}

HitResult Hunt::on_notice(Notice notice, const Program& program, Context& context) {
  if (notice == Notice::Ended) return on_end(program, context);
  if (program.state != Program::State::Stopped || !program.is_live) return {};
  if (notice == Notice::Detaching) return on_detach(program, context);
  return reporting(program, context, [&] {
    if (is_armed_) note_launch(program, context);
    if (notice == Notice::CodeLoaded) {
      if (is_armed_ && is_in_agent_) agent_->on_code_loaded(id, program, context.debugger);
      if (is_armed_ && !is_in_agent_) on_code_loaded(program, context);
      return HitResult{};
    }
    ++stops_;
    if (!is_in_agent_) return followed(program, context).on_signal(program, context);
    context.debugger.process()->pass_signal(true);
    return report_agents(agent_->take_lines(program), program, context);
  });
}

std::string Hunt::summary_lines(bool has_prompt) const {
  if (is_in_agent_) return agent_->run.summary_text();
  const Summary summary = judge_->summary();
  const bool is_blind = launch_id_ && subjects_.empty() && !request_.is_fast;
  return counts_text(summary, request_) + report_.trace_text(summary, has_prompt) +
         (is_blind ? fmt::format("  {}\n", kNothingKnown) : "");
}

std::string Hunt::last_text(int precision) const {
  if (last_of_agent_) return last_of_agent_->at("text");
  return last_ ? finding_text(*last_, request_, precision)
               : "tensor-hunt: nothing is found so far\n" + summary_text();
}

std::string Hunt::last_json() const { return json::text(state_json()) + "\n"; }

json::Json Hunt::report_json(int precision) const {
  json::Json object = state_json();
  if (last_of_agent_) object["title"] = last_of_agent_->at("title");
  if (last_) object["title"] = finding_title(*last_, request_);
  object["text"] = last_text(precision);
  return object;
}

json::Json Hunt::state_json() const {
  if (is_in_agent_) {
    json::Json object = last_of_agent_ ? last_of_agent_->at("hunt") : json::Json::object();
    object.update(agent_->run.state());
    object.update({{"found", last_of_agent_.has_value()}, {"stops", stops_}});
    return object;
  }
  json::Json object = last_ ? finding_json(*last_, request_) : json::Json{{"found", false}};
  object.update(summary_json(judge_->summary()));
  object.update({{"watching", subjects_},
                 {"stops", stops_},
                 {"engine", "breakpoints"},
                 {"pid", json::or_null(pid_, std::identity())}});
  return object;
}

}  // namespace tensorloupe::hunt
