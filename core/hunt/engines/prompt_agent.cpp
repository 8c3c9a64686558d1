#include "core/hunt/engines/prompt_agent.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>

#include "core/hunt/engines/takes_preload.h"
#include "core/hunt/engines/trap_judge.h"
#include "core/target/loaded_code.h"
#include "core/target/local_tasks.h"

namespace tensorloupe::hunt {

std::unique_ptr<PromptAgent> PromptAgent::offer(const Request& request, Context& context) {
  Dl_info own{};
  if (dladdr(reinterpret_cast<const void*>(&is_reason_to_stop), &own) == 0) return nullptr;
  const Path folder = real_path(own.dli_fname).parent_path();
  if (!AgentRun::is_available(folder)) return nullptr;
  using AtFinding = AgentPlan::AtFinding;
  auto agent = std::make_unique<PromptAgent>(
      folder, AgentPlan{.request = request,
                        .at_finding = request.never_stops ? AtFinding::GoOn : AtFinding::Stop,
                        .precision = static_cast<int>(context.session.settings.precision)});
  Process& process = *context.debugger.process();
  for (const auto& [name, value] :
       agent->run.variables(std::bind_front(&Process::launch_variable, &process))) {
    agent->variables_before_[name] = process.launch_variable(name);
    process.set_launch_variable(name, value);
  }
  return agent;
}

void PromptAgent::withdraw(Debugger& debugger, bool is_in_program) {
  run.switch_off();
  Process& process = *debugger.process();
  // If that fails, the agent masks a thread at its next trap.
  attempt([&] {
    for (const Thread& thread :
         is_in_program&& run.plan().request.is_fast ? process.threads() : std::vector<Thread>())
      process.write_mxcsr(thread.id, process.read_float_register(thread.id, "mxcsr") |
                                         unwanted_traps(process.read_float_register(thread.id, "fctrl")));
  });
  for (const auto& [name, value] : std::exchange(variables_before_, {}))
    process.set_launch_variable(name, value);
}

bool PromptAgent::is_in(const Program& program) const {
  if (!program.local_pid) return false;
  const std::string wanted = fmt::format("{}={}", kAgentVariable, run.channel_path().string());
  return std::ranges::count(environment_of(*program.local_pid), wanted) != 0 &&
         takes_preload(program_of(*program.local_pid).c_str());
}

void PromptAgent::on_code_loaded(ProbeId probe, const Program& program, Debugger& debugger) {
  Process& process = *debugger.process();
  const std::vector<Module> modules = process.modules();
  const auto preload = std::ranges::find_if(modules, [&](const Module& module) {
    std::error_code ignored;
    return std::filesystem::equivalent(module.path, run.preload_path(), ignored);
  });
  if (preload == modules.end() || (module_ == preload->id && run_id_ == program.run_id)) return;
  const LoadedCode code(preload->path, *program.memory,
                        [&](std::uint64_t) { return process.text_address(*preload); });
  process.clear_hidden(probe);
  if (const auto symbol = code.symbol(kFindingFunction))
    debugger.breakpoints().add_hidden(code.place_of(*symbol).begin, probe);
  module_ = preload->id;
  run_id_ = program.run_id;
  run.announce_debugger(program.local_pid.value_or(0));
}

std::vector<json::Json> PromptAgent::take_lines(const Program& program) {
  std::ranges::move(run.poll(), std::back_inserter(waiting_));
  std::vector<json::Json> ready;
  std::erase_if(waiting_, [&](const json::Json& line) {
    const bool waits = line.contains("stopped_thread") &&
                       program.local_pid == line.at("pid").get<std::int64_t>() &&
                       !is_reason_to_stop(line, program);
    if (!waits) ready.push_back(line);
    return !waits;
  });
  return ready;
}

bool is_reason_to_stop(const json::Json& line, const Program& program) {
  return line.contains("stopped_thread") && line.at("stopped_thread") == program.thread_id;
}

}  // namespace tensorloupe::hunt
