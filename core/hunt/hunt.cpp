#include "core/hunt/hunt.h"

#include <fmt/core.h>

#include "core/base/text.h"

namespace tensorloupe::hunt {
namespace {

constexpr const char* kNothingKnown =
    "no library whose operations are known has been loaded, so nothing is checked; --fast works on any code";
constexpr const char* kFastLimits =
    "--fast sees only what makes the CPU trap: not a bad input, nor what is set bit by bit, as pow(-1, 0.3) "
    "and a conversion to float16 may be";

void require_huntable(const Program& program, const Request& request, Debugger& debugger) {
  if (debugger.process() == nullptr || (program.state == Program::State::Stopped && !program.is_live))
    throw Error(ErrorKind::NoProcess, "a hunt needs a program that runs",
                "in a core file, tensor-list --bad shows what is bad");
  if (program.state == Program::State::Running)
    throw Error(ErrorKind::NoProcess, "the process is running", "interrupt it first");
  if (program.state == Program::State::Stopped && !debugger.read_register(request.is_fast ? "mxcsr" : "rax"))
    throw Error(ErrorKind::Unsupported, "a hunt needs a program for x86-64",
                "use tensor-break on its functions");
}

}  // namespace

Hunt* Hunt::of(const Probes& probes) { return dynamic_cast<Hunt*>(probes.find(kCommand, 0)); }

std::string Hunt::arm(Request request, Probes& probes, Context& context) {
  Debugger& debugger = context.debugger;
  const Program program = debugger.program();
  require_huntable(program, request, debugger);
  Job job = context.job();
  auto made = std::make_unique<Hunt>(std::move(request), job);
  Hunt& hunt = *made;
  if (const auto& path = hunt.checker_.request().log) hunt.log_.emplace(absolute_path(*path));
  hunt.checker_.start();
  if (Hunt* const before = of(probes)) {
    before->disarm(context);
    // It may be stopped at a trap, whose signal must still be swallowed.
    if (before->checker_.request().is_fast && !before->processes_.empty())
      debugger.process()->pass_signal(false);
    debugger.breakpoints().remove(before->id);
    probes.remove(before->id);
  }
  std::string text = probes.add(kCommand, std::move(made), [&](ProbeId id) {
    if (hunt.checker_.request().is_fast) debugger.process()->subscribe_to_signals(id);
    debugger.process()->subscribe(id);
    return Breakpoints::Placed{0, false};
  });
  if (hunt.checker_.request().is_fast) text += fmt::format("note: {}\n", kFastLimits);
  hunt.log("armed", text);
  if (program.state != Program::State::Stopped) return text;
  text += hunt.logging([&] { return hunt.on_code_loaded(program, context); }).text;
  if (hunt.subjects_.empty() && !hunt.checker_.request().is_fast)
    text += "note: no library whose operations are known is loaded yet; --fast works on any code\n";
  return text;
}

void Hunt::log(std::string_view event, const std::string& text) {
  if (log_) log_->write(json::text({{"event", event}, {"text", text}, {"hunt", state_json()}}) + "\n");
}

HitResult Hunt::logging(const std::function<HitResult()>& work) {
  const std::int64_t before = checker_.finding_count();
  try {
    HitResult result = work();
    if (!result.text.empty()) log(checker_.finding_count() > before ? "finding" : "note", result.text);
    return result;
  } catch (const Error& error) {
    log("error", error.what());
    throw;
  }
}

std::string Hunt::disarm(Context& context) {
  if (!is_armed_) return "tensor-hunt: it is off already\n";
  const bool has_ended = launch_id_ && processes_.empty();
  const std::string text = switch_off(context);
  if (!has_ended) log("summary", summary_text());
  return text;
}

void Hunt::count_pauses(const Program& program, Context& context) {
  Stop stop{context, program};
  for (const auto& [run, process] : processes_) {
    if (FloatTraps* const traps = process->traps()) traps->control().count_pauses(stop);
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
  const auto found = processes_.find(program.run_id);
  FloatTraps* const traps = found == processes_.end() ? nullptr : found->second->traps();
  if (traps == nullptr) {
    debugger.breakpoints().remove(id);
    processes_.clear();
    return "tensor-hunt: off\n" + summary_text();
  }
  count_pauses(program, context);
  traps->restore(debugger);
  return "tensor-hunt: off, and the traps are masked again; one that is under way is still swallowed\n" +
         summary_text();
}

std::string Hunt::status() const {
  if (!is_armed_) return "off";
  const Request& request = checker_.request();
  std::string text = request.is_fast ? "armed, with the CPU's traps" : "armed";
  if (request.to) text += "; it records each operation in " + *request.to;
  std::vector<std::string> wanted;
  if (request.against) wanted.push_back("differs from " + *request.against);
  if (request.when) wanted.push_back("makes a value that matches " + request.when->text);
  if (wanted.empty() && !request.to) wanted.emplace_back("makes a NaN or an infinity");
  if (!wanted.empty())
    text += fmt::format("; it {} operation that {}",
                        request.never_stops ? "reports, and does not stop at, an" : "stops at the first",
                        join(wanted, " or "));
  if (request.name) text += ", named " + *request.name;
  if (request.ignore) text += ", but for " + *request.ignore;
  return text;
}

// A child that the debugger follows has its parent's breakpoints, and may be at one before any notice.
FollowedProcess& Hunt::followed(const Program& program, Context& context, HitResult& result) {
  if (const auto before = std::exchange(launch_id_, program.launch_id); before != launch_id_) {
    if (before) context.debugger.process()->clear_hidden(id);
    processes_.clear();
    subjects_.clear();
    stops_ = 0;
    Job job = context.job();
    checker_.enter_run(program.launch_id, job);
  }
  std::unique_ptr<FollowedProcess>& process = processes_[program.run_id];
  if (!process) {
    process = std::make_unique<FollowedProcess>(id, checker_);
    result = process->update_code(program, context);
  }
  return *process;
}

HitResult Hunt::on_code_loaded(const Program& program, Context& context) {
  if (const auto known = processes_.find(program.run_id);
      known != processes_.end() && !known->second->has_program(context.debugger.process()->modules())) {
    context.debugger.process()->clear_hidden(id);
    processes_.erase(known);
  }
  const bool is_new = !processes_.contains(program.run_id) || launch_id_ != program.launch_id;
  HitResult result;
  FollowedProcess& process = followed(program, context, result);
  if (!is_new) result = process.update_code(program, context);
  subjects_.insert(process.subjects().begin(), process.subjects().end());
  return result;
}

HitResult Hunt::on_hit(const Program& program, bool /*is_return*/, Context& context) {
  if (!is_armed_) return {};
  return logging([&] {
    HitResult found;
    HitResult result = followed(program, context, found).on_hit(program, context);
    ++stops_;
    result.text.insert(0, found.text);
    return result;
  });
}

HitResult Hunt::on_detach(const Program& program, Context& context) {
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
  count_pauses(program, context);
  const bool has_run = !processes_.empty();
  processes_.clear();
  if (!is_armed_) context.debugger.breakpoints().remove(id);
  if (!is_armed_ || !has_run) return {};
  const std::string finding = checker_.end_run(static_cast<int>(context.session.settings.precision));
  if (!finding.empty()) log("finding", finding);
  log("summary", summary_text());
  return {false, finding + "tensor-hunt: this run is over\n" + summary_text()};
}

HitResult Hunt::on_notice(Notice notice, const Program& program, Context& context) {
  if (notice == Notice::Ended) return on_end(program, context);
  if (program.state != Program::State::Stopped || !program.is_live) return {};
  if (notice == Notice::Detaching) return on_detach(program, context);
  return logging([&] {
    if (notice == Notice::CodeLoaded) return is_armed_ ? on_code_loaded(program, context) : HitResult{};
    HitResult found;
    ++stops_;
    return followed(program, context, found).on_signal(program, context);
  });
}

std::string Hunt::summary_text() const {
  const bool is_fast = checker_.request().is_fast;
  const bool has_nothing = launch_id_ && subjects_.empty() && !is_fast;
  return checker_.summary_text() + (is_fast       ? fmt::format("  {}\n", kFastLimits)
                                    : has_nothing ? fmt::format("  {}\n", kNothingKnown)
                                                  : "");
}

std::string Hunt::last_text(int precision) const {
  const std::optional<Finding>& finding = checker_.last_finding();
  return finding ? finding_text(*finding, precision)
                 : "tensor-hunt: nothing is found so far\n" + summary_text();
}

std::string Hunt::last_json() const { return json::text(state_json()) + "\n"; }

json::Json Hunt::state_json() const {
  const std::optional<Finding>& finding = checker_.last_finding();
  json::Json object = finding ? finding_json(*finding) : json::Json{{"found", false}};
  object.update(checker_.summary_json());
  object["watching"] = subjects_;
  object["stops"] = stops_;
  return object;
}

}  // namespace tensorloupe::hunt
